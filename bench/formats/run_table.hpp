// A run as a table for people. Each function gives whole lines.
#pragma once

#include <string>

#include "bench/model/result.hpp"

namespace ringside {

std::string run_heading(const RunInfo& run);
std::string column_headings();
std::string case_row(const CaseResult& result);

}  // namespace ringside
