// From stored sweeps of environments to NCCL's tuner table.
#pragma once

#include "bench/analysis/tuning/tune.hpp"
#include "bench/results/output.hpp"

namespace ringside {

struct TuneRequest {
  std::vector<std::string> runs;
  std::vector<std::string> only;  // AXIS=VALUES
  TuneOptions options;
  std::optional<std::string> table;
  std::optional<std::string> settings;
  std::optional<std::string> json;
};

// Before anything can fail. A job may be using an earlier table, so that stays until there is a new one.
// Throws InputError.
void clear_outputs(const TuneRequest& request);

// Returns the gravest of the launches' exit codes, or Inconclusive where they are too few. Throws InputError.
ExitCode tune_runs(const TuneRequest& request, const Console& console);

}  // namespace ringside
