// From nccl-tests' flags to the cases that measure what it would.
#pragma once

#include "bench/compat/drop_in.hpp"
#include "bench/compat/nccl_options.hpp"
#include "bench/compat/nccl_split.hpp"

namespace ringside::compat {

struct NcclPlan {
  NcclOptions options;  // as they take effect
  std::vector<std::string> notes;
  std::vector<Case> rows;  // each out of place
  Job job;
};

// Throws InputError and Refusal.
NcclPlan plan_nccl_test(const std::string& program, Op op, const NcclOptions& options, const Split& split,
                        const Launch& launch, const Gpus& gpus);

// Whether a row's second half is a case of its own. An exchange cannot be in place without a copy, which
// Ringside would time. nccl-tests makes none, and leaves the result unchecked.
inline bool runs_in_place(Op op) { return op != Op::AllToAll && op != Op::SendRecv; }

}  // namespace ringside::compat
