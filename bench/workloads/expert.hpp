// The workload of expert_parallel: dispatch, stand-in experts, combine.
#pragma once

#include "bench/workloads/workload.hpp"

namespace ringside {

enum ExpertPhase : size_t { kDispatch, kCombine };

std::unique_ptr<Workload> make_expert_workload(const Case& c, const Team& team, Device& device);

}  // namespace ringside
