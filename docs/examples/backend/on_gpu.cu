// Device memory: the ranks share it through CUDA IPC, and one kernel waits, adds and waits again.
#include <cuda/atomic>
#include <cuda/std/chrono>

#include "pull.hpp"

namespace {

constexpr int kThreads = 512;

// After its buffers, a rank has flags [thread block][rank]: the barriers that each has reached.
struct Call {
  Blocks blocks;
  size_t flags_offset;
  int rank;
  int ranks;
  uint64_t timeout_ns;
  uint32_t* missing_rank;

  __device__ cuda::atomic_ref<uint64_t, cuda::thread_scope_system> flag(int on_rank, int of_rank) const {
    auto* flags = reinterpret_cast<uint64_t*>(blocks.of[on_rank] + flags_offset);
    return cuda::atomic_ref<uint64_t, cuda::thread_scope_system>(flags[blockIdx.x * kMostRanks + of_rank]);
  }
};

// With the same thread block of every rank. The count is on the GPU, so a graph can replay the kernel.
__device__ void barrier(const Call& call) {
  using Clock = cuda::std::chrono::system_clock;
  const uint64_t next = call.flag(call.rank, call.rank).load(cuda::memory_order_relaxed) + 1;
  __syncthreads();
  if (const int peer = threadIdx.x; peer < call.ranks) {
    call.flag(peer, call.rank).store(next, cuda::memory_order_release);
    const auto deadline = Clock::now() + cuda::std::chrono::nanoseconds(call.timeout_ns);
    while (call.flag(call.rank, peer).load(cuda::memory_order_acquire) < next) {
      if (Clock::now() > deadline) {
        *call.missing_rank = peer + 1;
        break;
      }
    }
  }
  __syncthreads();
}

__global__ void pull_sum(Call call, size_t input_offset, float* output, size_t count) {
  barrier(call);  // every input is ready
  for (size_t i = blockIdx.x * size_t{kThreads} + threadIdx.x; i < count; i += gridDim.x * size_t{kThreads}) {
    float total = 0;
    for (int rank = 0; rank < call.ranks; ++rank)
      total += reinterpret_cast<const float*>(call.blocks.of[rank] + input_offset)[i];
    output[i] = total;
  }
  barrier(call);  // and nobody reads this rank's any more
}

ringside_status status_of(cudaError_t error, ringside_reason* reason) {
  if (error == cudaSuccess) return RINGSIDE_OK;
  cudaGetLastError();
  return say(error == cudaErrorMemoryAllocation ? RINGSIDE_SKIP : RINGSIDE_ERROR, reason,
             cudaGetErrorString(error));
}

ringside_status map(const ringside_case& c, Blocks& blocks, ringside_reason* reason) {
  const ringside_team* team = c.team;
  const size_t flags_bytes = c.blocks * kMostRanks * sizeof(uint64_t);
  char*& own = blocks.of[team->rank];
  cudaIpcMemHandle_t handle;
  cudaError_t error = cudaMalloc(&own, c.buffer_bytes + flags_bytes);
  if (error == cudaSuccess) error = cudaMemset(own + c.buffer_bytes, 0, flags_bytes);
  if (error == cudaSuccess) error = cudaDeviceSynchronize();
  if (error == cudaSuccess) error = cudaIpcGetMemHandle(&handle, own);
  if (error != cudaSuccess) return status_of(error, reason);

  cudaIpcMemHandle_t handles[kMostRanks];
  if (team->all_gather(team, &handle, handles, sizeof handle) != RINGSIDE_OK) return RINGSIDE_ERROR;
  for (int rank = 0; rank < team->size && error == cudaSuccess; ++rank) {
    auto** block = reinterpret_cast<void**>(&blocks.of[rank]);
    if (rank != team->rank)
      error = cudaIpcOpenMemHandle(block, handles[rank], cudaIpcMemLazyEnablePeerAccess);
  }
  return status_of(error, reason);
}

// Memory may be freed only once no peer has it mapped.
void unmap(const ringside_case& c, Blocks& blocks) {
  for (int rank = 0; rank < c.team->size; ++rank) {
    if (rank != c.team->rank && blocks.of[rank] != nullptr) cudaIpcCloseMemHandle(blocks.of[rank]);
  }
  c.team->barrier(c.team);
  cudaFree(blocks.of[c.team->rank]);
}

ringside_status sum(const ringside_case& c, const Blocks& blocks, size_t input_offset, float* output,
                    ringside_reason* reason) {
  const Call call{blocks, c.buffer_bytes, c.team->rank, c.team->size, c.timeout_ns, c.missing_rank};
  pull_sum<<<c.blocks, kThreads, 0, static_cast<cudaStream_t>(c.stream)>>>(call, input_offset, output,
                                                                           c.collective->count);
  return status_of(cudaGetLastError(), reason);
}

}  // namespace

const Method kOnGpu{map, unmap, sum, {{"sharing", "cuda_ipc"}, {}}};
