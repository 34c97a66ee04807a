// Finds the kernels of different ranks that are one call. It needs no common clock.
#pragma once

#include "bench/model/job_trace.hpp"

namespace ringside {

// The collectives of one group, among those of its ranks that have traces. It points into the traces.
struct Meetings {
  std::vector<const Trace*> ranks;                     // at least two
  std::vector<std::vector<const TracedUse*>> kernels;  // for each of those, as many as for the others
  bool has_every_rank = false;
};

// Groups that cannot be matched, or whose ranks are meant to arrive at different times, are described in
// `not_judged`.
std::vector<Meetings> find_meetings(const std::vector<Trace>& traces, std::vector<std::string>& not_judged);

struct LateRank {
  const Trace* trace = nullptr;
  double late_us = 0;    // how long the others wait for it in its typical step
  bool is_sure = false;  // noise from step to step does not explain that
};

// Each rank that others wait for, unless it has itself waited as long for another.
std::vector<LateRank> find_late_ranks(const std::vector<Meetings>& groups);

}  // namespace ringside
