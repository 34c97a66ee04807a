#include "bench/workloads/workload.hpp"

#include "bench/workloads/collective.hpp"
#include "bench/workloads/expert.hpp"

namespace ringside {

std::unique_ptr<Workload> make_workload(const Case& c, const Team& team, Device& device) {
  if (c.op == Op::ExpertParallel) return make_expert_workload(c, team, device);
  return make_collective_workload(c, team, device);
}

}  // namespace ringside
