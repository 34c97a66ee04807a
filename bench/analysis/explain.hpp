// Where a slowdown lies, and what else changed between the two sides.
#pragma once

#include "bench/analysis/case_history.hpp"
#include "bench/model/comparison.hpp"

namespace ringside {

// Sets the phase, and the kernel within it, whose time in a call grew most. Where that kernel explains under
// a quarter of the growth, sets the detail in its place. Each side has a timed result.
void find_growth(const CaseHistory& baseline, const CaseHistory& candidate, CaseComparison& comparison);

// What `auto` and the like came to, where the sides disagree: "algorithm: one_shot -> two_shot".
std::string resolved_changes(const CaseHistory& baseline, const CaseHistory& candidate);

// Hardware, versions and settings that are not the same on both sides.
std::vector<Difference> find_differences(const LaunchSet& baseline, const LaunchSet& candidate);

}  // namespace ringside
