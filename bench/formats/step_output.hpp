// A model's step: the config that measures it, the calls in that, and what a run of it found.
#pragma once

#include "bench/ops/step_cost.hpp"

namespace ringside {

std::string step_to_config(const PlannedStep& step, const std::string& name);

// These give whole lines.
std::string step_to_table(const PlannedStep& step);
std::string step_cost_to_table(const StepCost& cost, const StepInfo& step);
std::string left_out_lines(const StepInfo& step);

// "llama-3-70b (70.6 billion parameters), train: tp=8 dp=4 pp=4, ..."
std::string step_heading(const StepInfo& step);

// One sentence, with the step's time or with why there is none.
std::string step_verdict(const StepCost& cost, const StepInfo& step);

}  // namespace ringside
