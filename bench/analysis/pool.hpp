// Several results of one case, or several launches, as one.
#pragma once

#include "bench/analysis/case_history.hpp"

namespace ringside {

// The gravest failure where there is one. Else the middle result, with its time and rates taken from the
// medians of all, which become its samples.
CaseResult pool_case(const CaseHistory& history);

// Its status is the gravest of the launches'.
Report pool_launches(const LaunchSet& set);

}  // namespace ringside
