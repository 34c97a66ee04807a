// The one environment of a sweep that a process can measure.
#pragma once

#include "bench/config/plan.hpp"

namespace ringside {

// Keeps the cases of the environment that this process was started for. Throws InputError where that is none
// of theirs, or a variable was not there from the start.
void keep_own_environment(std::vector<PlannedCase>& cases);

}  // namespace ringside
