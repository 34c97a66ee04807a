// Gives activities to regions by the time of the call that launched them. Unlike the driver's correlation
// ids, which belong to a thread, this also finds what a framework launches from threads of its own.
#pragma once

#include <ringside/timer.h>

#include "timers/launched.hpp"

namespace ringside::timers {

struct Window {
  std::string name;
  int64_t begin_ns = 0;
  int64_t end_ns = kOpen;

  static constexpr int64_t kOpen = INT64_MAX;
};

}  // namespace ringside::timers

struct ringside_timer_results {
  ringside_timer_results(ringside::timers::Launches launches, std::vector<ringside::timers::Window> marked);

  std::vector<ringside::timers::Window> windows;  // own the regions' names
  std::vector<ringside_timer_activity> activities;
  std::vector<ringside_timer_region> regions;
  size_t dropped_records;
};
