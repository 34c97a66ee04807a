// Finds the kernels of different ranks that are one call. It needs no common clock.
#pragma once

#include <algorithm>

#include "bench/model/job_trace.hpp"

namespace ringside {

// The collectives of one group, among those of its ranks that have traces. It points into the traces.
struct Meetings {
  std::string name;
  std::vector<const Trace*> ranks;                     // at least two
  std::vector<std::vector<const TracedUse*>> kernels;  // for each of those, as many as for the others
  bool has_every_rank = false;
  bool may_be_pipeline = false;  // an older trace does not tell a pipeline's sends from an all-to-all

  [[nodiscard]] size_t calls() const { return kernels[0].size(); }
  [[nodiscard]] size_t steps() const { return ranks[0]->step_count(); }

  // The kernel of the rank that came last, which waited for nobody.
  [[nodiscard]] const TracedUse& shortest(size_t call) const {
    return *(*std::ranges::min_element(kernels, {},
                                       [&](const auto& own) { return own[call]->span.length_us; }))[call];
  }
};

// Groups that cannot be matched, or whose ranks are meant to arrive at different times, are described in
// `not_judged`.
std::vector<Meetings> find_meetings(const std::vector<Trace>& traces, std::vector<std::string>& not_judged);

}  // namespace ringside
