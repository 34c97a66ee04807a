// Taking up a run that an earlier job left unfinished.
#pragma once

#include <filesystem>

#include "bench/config/plan.hpp"
#include "bench/model/result.hpp"

namespace ringside {

// Stands for the cases, their order, their sampling and their expectations.
std::string plan_digest(const Plan& plan);

// The folder's cases that need not run again, which are the first of the plan; `run` gains the jobs that
// measured them. Throws InputError where their figures would not belong in one report with this job's.
std::vector<CaseResult> take_over(const std::filesystem::path& folder, const Plan& plan, RunInfo& run);

}  // namespace ringside
