// Activities with all that the timer library reports of them.
#pragma once

#include "timers/timer.hpp"

namespace ringside::timers {

enum class ActivityKind : uint8_t { Kernel, Copy, Fill };

struct Launched {
  Activity activity;
  const std::string* symbol = nullptr;  // mangled; lives as long as the process
  ActivityKind kind = ActivityKind::Kernel;
  uint32_t device = 0;
  uint32_t stream = 0;
  int64_t launch_ns = 0;  // when the call that launched it began; 0 where that has no record
};

struct Launches {
  std::vector<Launched> activities;
  size_t dropped_records = 0;
};

// CUPTI leaves them out where the work had not finished, or it had no memory for them.
inline bool has_times(const Activity& activity) {
  return activity.start_ns != 0 && activity.end_ns >= activity.start_ns;
}

}  // namespace ringside::timers
