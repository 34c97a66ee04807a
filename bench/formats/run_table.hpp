// A run as a table for people. Each function gives whole lines.
#pragma once

#include <string>

#include "bench/model/result.hpp"

namespace ringside {

std::string run_heading(const RunInfo& run);
std::string column_headings();
std::string case_row(const CaseResult& result, const RunInfo& run);
std::string throttling_lines(const CaseResult& result);

// What a model's step costs, or else each weighted job's total and the calls that dominate it. Empty where no
// case has a weight.
std::string job_summaries(const Report& report);

}  // namespace ringside
