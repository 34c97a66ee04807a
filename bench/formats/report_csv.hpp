// cases.csv, kernels.csv and steps.csv.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "bench/model/result.hpp"

namespace ringside {

std::string cases_to_csv(std::span<const CaseResult> cases);
std::string kernels_to_csv(std::span<const CaseResult> cases);
std::string steps_to_csv(std::span<const CaseResult> cases);  // empty where no case has steps

// Quoted where it must be, and behind an apostrophe where a spreadsheet would take it for a formula.
std::string csv_text(std::string_view text);

}  // namespace ringside
