// Compares the groups that ran a case side by side: hosts, rails, or any others of one shape.
#pragma once

#include "bench/model/pairs.hpp"
#include "bench/model/result.hpp"

namespace ringside {

// Adds suspects, doubts and the groups that have no like. False where no case has two groups to compare.
bool find_slow_groups(const Report& report, double slow_share, Diagnosis& diagnosis);

}  // namespace ringside
