// What a model's step costs, from a run of the config that `ringside step` wrote for it.
#pragma once

#include <map>

#include "bench/model/case_key.hpp"
#include "bench/model/result.hpp"

namespace ringside {

struct StepCost {
  // One kind of parallelism.
  struct Share {
    double calls = 0;
    double untimed_calls = 0;
    double alone_us = 0;    // were nothing else running
    double exposed_us = 0;  // what no GEMM hides
  };

  CaseKey key{"step"};  // "step/nccl/device/ranks=128"
  std::map<std::string, Share> communication;
  Share compute;  // all of it is exposed
  double bubble_us = 0;
  double lacking_calls = 0;         // those of the plan that have no time, or were not in the run
  std::map<CaseKey, double> timed;  // the weight of each call that has a time, by what the call is

  [[nodiscard]] Share all_communication() const;
  [[nodiscard]] double time_us() const {
    return compute.alone_us + all_communication().exposed_us + bubble_us;
  }
};

// One for each way in which the calls were run, each with the GEMMs that were timed in the same way. None
// where the run is not of a step.
std::vector<StepCost> step_costs(const Report& report);

// Whether the cost is that of the whole step, as it was planned.
inline bool is_whole(const StepCost& cost, const StepInfo& step) {
  return cost.lacking_calls == 0 && step.altered.empty();
}

// For a time of the whole step.
inline double tokens_per_second_and_rank(const StepInfo& step, double time_us) {
  return static_cast<double>(step.tokens) / step.ranks / (time_us / 1e6);
}

}  // namespace ringside
