// A dispatch and a combine through NCCL EP, on the workload's own tensors.
#pragma once

#include "bench/backends/backend.hpp"
#include "bench/backends/nccl/nccl_library.hpp"
#include "bench/backends/nccl_ep/nccl_ep_library.hpp"

namespace ringside {

struct NcclEpContext {
  const NcclLibrary& nccl;
  const NcclEpLibrary& library;
  void* handle;
  std::byte* memory;
  void* window;  // over `memory`, or null
  Fields resolved;
};

std::unique_ptr<Operation> make_nccl_ep_exchange(const Request& request, NcclEpContext context);

}  // namespace ringside
