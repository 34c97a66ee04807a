// From two stored sets of launches to a verdict, and its files.
#pragma once

#include "bench/analysis/compare.hpp"
#include "bench/results/output.hpp"

namespace ringside {

struct CompareRequest {
  std::string baseline;
  std::string candidate;
  CompareOptions options;
  std::vector<std::string> baseline_only, candidate_only;  // AXIS=VALUES
  std::optional<std::string> json, junit, markdown;
};

// Before anything can fail, so that a command that does leaves no earlier verdict behind. Throws InputError.
void clear_outputs(const CompareRequest& request);

// Returns the verdict's exit code. Throws InputError.
ExitCode compare_runs(const CompareRequest& request, const Console& console);

}  // namespace ringside
