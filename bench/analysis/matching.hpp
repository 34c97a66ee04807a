// Which case on one side stands against which on the other.
#pragma once

#include "bench/analysis/case_history.hpp"
#include "bench/model/comparison.hpp"

namespace ringside {

// One of the two may be null.
struct Match {
  const CaseHistory* baseline = nullptr;
  const CaseHistory* candidate = nullptr;
};

// The gate matches by id. Side by side, a case meets every case that differs from it only in the timer and
// the ignored axes. Throws InputError where nothing matches side by side.
std::vector<Match> match_cases(std::span<const CaseHistory> baseline, std::span<const CaseHistory> candidate,
                               const CompareOptions& options);

// Throws InputError where the two sides were not measured in the same way.
void require_like_for_like(const LaunchSet& baseline, const LaunchSet& candidate,
                           std::span<const Match> matches);

}  // namespace ringside
