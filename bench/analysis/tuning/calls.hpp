// A result as a tuner plugin would see its call, and how NCCL carried that out.
#pragma once

#include "bench/analysis/tuning/trials.hpp"
#include "bench/model/tuning.hpp"

namespace ringside {

// Absent where it was not recorded, or is none that a tuner can ask for.
std::optional<Method> method_of(const CaseResult& result);

// Empty where `method_of` is absent.
Method method_in(const Trial& trial, const std::string& environment);

// Absent where no tuner is asked, or no one call stands for the case: NCCL adds up the sizes of a fused
// group.
std::optional<TunerCall> call_of(const CaseResult& result);

// The ranks of the whole job, which no communicator exceeds.
int job_ranks(const CaseResult& result);

}  // namespace ringside
