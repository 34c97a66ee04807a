// The choices that NCCL makes for safety or precision, and the variables that override them.
#pragma once

#include "bench/model/tuning.hpp"

namespace ringside {

// Whether the variables turn LL128 on for some collective, whatever NCCL thinks of the hardware.
bool forces_ll128(const Variables& variables);

// The safeguard that the variables take from a job of `ranks` ranks, if any. A variable holds for all of the
// job's communicators and data types, so no measurement can clear it.
std::optional<Hazard> hazard_of(const Variables& variables, int ranks);

}  // namespace ringside
