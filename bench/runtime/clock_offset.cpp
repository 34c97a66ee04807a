#include "bench/runtime/clock_offset.hpp"

#include <algorithm>
#include <array>
#include <chrono>

namespace ringside {
namespace {

using Instant = std::array<int64_t, 2>;

Instant now() {
  using std::chrono::nanoseconds;
  return {nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(),
          nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count()};
}

}  // namespace

// Rank 0 reads its clock after every rank has read its own once, and before any reads it again. That bounds
// each offset on both sides, however unequal the two ways through the network are, and takes log N steps.
ClockReadings read_clocks(World& world) {
  constexpr int kRounds = 8;
  Instant least{INT64_MIN, INT64_MIN};
  Instant most{INT64_MAX, INT64_MAX};
  for (int round = 0; round < kRounds; ++round) {
    const Instant before = now();
    const Instant reference = world.broadcast_when_met(now);
    const Instant after = now();
    for (size_t clock = 0; clock < before.size(); ++clock) {
      least[clock] = std::max(least[clock], before[clock] - reference[clock]);
      most[clock] = std::min(most[clock], after[clock] - reference[clock]);
    }
  }
  const auto reading = [&](size_t clock) -> ClockReading {
    if (world.host_leader() == 0) return {now()[clock], 0, 0};
    const int64_t half = (most[clock] - least[clock]) / 2;
    return {now()[clock], least[clock] + half, std::abs(half)};
  };
  return {reading(0), reading(1)};
}

int64_t ClockOffset::on_rank_0s_clock(int64_t own_ns) const {
  if (after.at_ns <= before.at_ns) return own_ns - before.offset_ns;
  const double along =
      static_cast<double>(own_ns - before.at_ns) / static_cast<double>(after.at_ns - before.at_ns);
  return own_ns - before.offset_ns -
         static_cast<int64_t>(along * static_cast<double>(after.offset_ns - before.offset_ns));
}

}  // namespace ringside
