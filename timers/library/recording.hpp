// A hold on CUPTI. recording_cupti.cpp implements this; a build without CUDA has recording_none.cpp.
#pragma once

#include <chrono>

#include "timers/launched.hpp"

namespace ringside::timers {

class Recording {
 public:
  enum class Detail : uint8_t {
    Kernels,    // costs the launching thread least
    Everything  // also copies, fills, and the time of each launch
  };

  virtual ~Recording() = default;

  virtual void wait_for_gpus() = 0;
  // At most once.
  virtual Launches finish() = 0;
};

// Throws Failure where there is no GPU, or CUPTI is not free.
std::unique_ptr<Recording> start_recording(Recording::Detail detail);

// The clock of a recording's times.
inline int64_t realtime_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace ringside::timers
