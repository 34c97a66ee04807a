// The reference for an expert exchange: what one rank must end up with, worked out serially on the host from
// every rank's routing. It shares no code with the kernels that it checks.
#pragma once

#include "bench/workloads/routing.hpp"
#include "bench/workloads/workload.hpp"
#include "kernels/verify/expert_tasks.hpp"

namespace ringside {

struct ExpertReference {
  std::vector<kernels::KnownWord> words;   // the ids and weights going in, and every small tensor coming out
  std::vector<kernels::RowRecipe> rows;    // that arrive here, in the order of source and then token
  std::vector<kernels::RowRecipe> tokens;  // this rank's own
  std::vector<kernels::Term> terms;
  std::vector<kernels::Segment> segments;  // [local expert][source], or [source]
};

ExpertReference expert_reference(const kernels::ExpertShape& shape, const std::vector<Choices>& routing);

// `hosts` has each rank's host.
Volume expert_volume(const kernels::ExpertShape& shape, const std::vector<Choices>& routing,
                     const std::vector<int>& hosts);

}  // namespace ringside
