// What NCCL EP can run. It aborts the process on most of the rest, so each limit is checked first.
#pragma once

#include "kernels/expert/shape.hpp"

namespace ringside {

// The flat layout is its high-throughput mode's. The other two are its low-latency mode's.
inline bool is_high_throughput(const kernels::ExpertShape& shape) {
  return shape.layout == kernels::ExpertLayout::Flat;
}

// These throw Unsupported. `domain_ranks` map each other's memory.
void check_nccl_ep_version(int version);
void check_nccl_ep_shape(const kernels::ExpertShape& shape, int blocks);
void check_nccl_ep_domains(const kernels::ExpertShape& shape, int blocks, int domain_ranks);

// Where a case names no `blocks`.
int nccl_ep_default_blocks(const kernels::ExpertShape& shape, int sms_per_rank);

}  // namespace ringside
