// Who waits for whom in a job's collectives. Times are those of one step, and count only what is exposed.
#pragma once

#include "bench/analysis/traces/meetings.hpp"

namespace ringside {

using TimeByRank = std::map<const Trace*, double>;

// Each rank's mean time in its kernels beyond that of the rank that came last.
TimeByRank waiting_times(const std::vector<Meetings>& groups);

struct LateRank {
  const Trace* trace = nullptr;
  double late_us = 0;    // how long the others wait for it in its typical step
  bool is_sure = false;  // neither noise nor a pipeline can explain that
};

// Each rank that others wait for, unless it has itself lost about as long: waiting for another, or `held_us`
// in calls that were slow.
std::vector<LateRank> find_late_ranks(const std::vector<Meetings>& groups, const TimeByRank& held_us);

}  // namespace ringside
