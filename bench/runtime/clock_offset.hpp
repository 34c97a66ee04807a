// How far a rank's clock is from rank 0's.
#pragma once

#include <cstdint>

#include "bench/runtime/world.hpp"

namespace ringside {

struct ClockReading {
  int64_t at_ns = 0;      // on the rank's own clock
  int64_t offset_ns = 0;  // its clock less rank 0's
  int64_t error_ns = 0;   // the offset is certain to be no further off
};

// The host timer reads the first of these clocks, and CUPTI the second.
struct ClockReadings {
  ClockReading monotonic;
  ClockReading real_time;
};

// Collective.
ClockReadings read_clocks(World& world);

// Clocks drift by microseconds a second, so an offset is taken between two readings.
struct ClockOffset {
  ClockReading before;
  ClockReading after;

  [[nodiscard]] int64_t on_rank_0s_clock(int64_t own_ns) const;
};

}  // namespace ringside
