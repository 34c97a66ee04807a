// The collectives, through NCCL's own calls where it has them and grouped sends and receives where not.
#pragma once

#include "bench/backends/backend.hpp"
#include "bench/backends/nccl/nccl_choices.hpp"
#include "bench/backends/nccl/nccl_library.hpp"
#include "bench/backends/nccl/nccl_log.hpp"

namespace ringside {

struct NcclContext {
  const NcclLibrary& library;
  ncclComm* comm;
  Gpu& gpu;
  std::byte* memory;
  Fields resolved;
  size_t calls_ahead = SIZE_MAX;  // as in Operation
  NcclLog* log = nullptr;         // where NCCL's choice for the call is to be recorded
  NcclSetup* setup = nullptr;     // which names the NICs in that log

  // As one group.
  void exchange(std::byte* base, const Messages& messages) const;
};

// Throws Unsupported where this NCCL cannot run the case.
void check_nccl_collective(const Request& request, const NcclLibrary& library, const GpuFacts& gpu);

std::unique_ptr<Operation> make_nccl_collective(const CollectiveShape& shape, const NcclContext& context);

}  // namespace ringside
