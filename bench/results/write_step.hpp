// `ringside step`: from a model and a parallel plan to the config that measures one step of it.
#pragma once

#include "bench/model/step.hpp"
#include "bench/results/output.hpp"

namespace ringside {

struct StepRequest {
  std::string model;  // a built-in one's name, or a path
  std::optional<int64_t> layers;
  ParallelPlan plan;
  bool names_data = false;  // else the plan's data parallelism follows from the ranks, or from the experts
  std::optional<int64_t> ranks;
  std::optional<std::string> config;
  bool overwrite = false;
};

// Throws InputError.
void write_step(const StepRequest& request, const Console& console);

}  // namespace ringside
