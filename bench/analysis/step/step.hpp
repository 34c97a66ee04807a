// The calls that a rank makes in one step of a model. docs/step.md lists them.
#pragma once

#include "bench/model/step.hpp"
#include "bench/model/transformer.hpp"

namespace ringside {

// Throws InputError where the plan contradicts itself, or does not divide the model.
PlannedStep step_of(const Transformer& model, const ParallelPlan& plan);

}  // namespace ringside
