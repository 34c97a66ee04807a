#include "bench/backends/peer/peer_operations.hpp"

#include <algorithm>

#include "kernels/cuda_check.hpp"

namespace ringside {

kernels::Channel PeerHeap::open(const Team& team, size_t data_bytes, int max_blocks, bool overlap) {
  gpu_.synchronize();
  const size_t bytes = kHeapDataOffset + data_bytes;
  if (world_.any(!pool_.fits(bytes) || members_ != team.members)) map(team, bytes);
  gpu_.zero(heaps_[team.rank], sizeof(kernels::Control));
  gpu_.synchronize();
  world_.agree();
  kernels::Channel channel{team.rank,          team.size(),         max_blocks, overlap,
                           gpu_.patience_ns(), gpu_.missing_rank(), {}};
  std::ranges::copy(heaps_, channel.heaps);
  return channel;
}

// Memory may be freed only once no peer has it mapped.
void PeerHeap::release() {
  members_.clear();
  heaps_.clear();
  imports_.clear();
  world_.agree();
  pool_.release();
}

void PeerHeap::map(const Team& team, size_t bytes) {
  release();
  std::byte* own = pool_.reserve(bytes, [&](size_t size) { return gpu_.allocate(size); });
  cudaIpcMemHandle_t handle{};
  if (team.size() > 1)
    kernels::check_cuda(cudaIpcGetMemHandle(&handle, own), "sharing memory with other ranks");
  const std::vector<cudaIpcMemHandle_t> handles = world_.all_gather(handle);
  for (const int member : team.members) {
    void* heap = own;
    if (member != world_.rank()) {
      const cudaError_t status = cudaIpcOpenMemHandle(&heap, handles[member], cudaIpcMemLazyEnablePeerAccess);
      if (status != cudaSuccess) {
        cudaGetLastError();
        throw Unsupported(
            "cannot map rank {}'s GPU memory: {}. Each rank must see the others' GPUs: give srun "
            "--gpus-per-node, or --gres-flags=allow-task-sharing beside --gpus-per-task",
            member, cudaGetErrorString(status));
      }
      imports_.emplace_back(static_cast<std::byte*>(heap), cudaIpcCloseMemHandle);
    }
    heaps_.push_back(static_cast<std::byte*>(heap));
  }
  members_ = team.members;
}

}  // namespace ringside
