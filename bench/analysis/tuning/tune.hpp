// The best settings in a sweep of environments. docs/tune-nccl.md gives the reasoning.
#pragma once

#include "bench/model/outcome.hpp"
#include "bench/model/tuning.hpp"

namespace ringside {

struct TuneOptions {
  std::string baseline{kDefaultEnvironment};
  double threshold = 0.02;  // the least gain that is worth a rule
  bool full = false;        // the table is for NCCL's example plugin, which applies a Ring rule to FP8 too
};

// Throws InputError.
Tuning tune(const LaunchSet& set, const TuneOptions& options);

// Whether the variables turn LL128 on for some collective, whatever NCCL thinks of the hardware.
bool forces_ll128(const Variables& variables);

// The safeguard that the variables take from a job of `ranks` ranks, if any. A variable holds for all of the
// job's communicators and data types, so no measurement can clear it.
std::optional<Hazard> hazard_of(const Variables& variables, int ranks);

}  // namespace ringside
