// The regression gate, and the side-by-side comparison that shares its arithmetic.
#pragma once

#include "bench/model/comparison.hpp"
#include "bench/model/outcome.hpp"
#include "bench/model/pairs.hpp"

namespace ringside {

// Throws InputError where the two cannot be compared in the way asked for.
Comparison compare(const LaunchSet& baseline, const LaunchSet& candidate, const CompareOptions& options);

// Two runs of `links`, side by side: each kind of path, and then the pairs that both have and that changed
// most.
Comparison compare_links(const LaunchSet& baseline, const PairResults& baseline_pairs,
                         const LaunchSet& candidate, const PairResults& candidate_pairs,
                         const CompareOptions& options);

// One for each launch that failed or was cut short. A run of `links` needs no cases.
Findings launch_problems(const LaunchSet& set, bool needs_cases = true);

// A copy of a launch would pass for evidence.
struct Copy {
  const Launch* first = nullptr;
  const Launch* second = nullptr;
};

// Among the launches of all the sets that ended well. It goes by their figures, so that neither a new name
// nor new formatting hides a copy.
std::optional<Copy> find_copy(std::span<const LaunchSet* const> sets);

// Throws InputError.
void require_no_copies(const LaunchSet& set);

// A sentence, where ranks shared a GPU in some of the launches and not in others.
std::optional<std::string> sharing_conflict(std::span<const LaunchSet* const> sets);

}  // namespace ringside
