// The best settings in a sweep of environments. docs/tune-nccl.md gives the reasoning.
#pragma once

#include "bench/model/launches.hpp"
#include "bench/model/tuning.hpp"

namespace ringside {

struct TuneOptions {
  std::string baseline{kDefaultEnvironment};
  double threshold = 0.02;  // the least gain that is worth a rule
  bool full = false;        // the table is for NCCL's example plugin, which applies a Ring rule to FP8 too
};

// Throws InputError.
Tuning tune(const LaunchSet& set, const TuneOptions& options);

}  // namespace ringside
