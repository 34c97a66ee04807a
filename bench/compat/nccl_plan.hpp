// From nccl-tests' flags to the cases that measure what it would.
#pragma once

#include "bench/compat/drop_in.hpp"
#include "bench/compat/nccl_options.hpp"
#include "bench/compat/nccl_split.hpp"
#include "bench/formats/import/stand_in.hpp"

namespace ringside::compat {

struct NcclPlan {
  NcclOptions options;  // as they take effect
  std::vector<std::string> notes;
  std::vector<Case> rows;  // each out of place
  Job job;
  int needed_ranks = 0;  // 0 where the rows suit any number
};

// A row's second half.
Case in_place(Case row);

// NCCL_TESTS_DEVICE: the first of this process's GPUs, among those that are visible. Throws InputError.
std::optional<int> first_device();

// Throws InputError and Refusal.
NcclPlan plan_nccl_test(const std::string& program, Op op, const NcclOptions& options, const Split& split,
                        const Launcher& launch, const Gpus& gpus);

}  // namespace ringside::compat
