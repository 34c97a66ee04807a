// What the dispatch and combine kernels share. Lane k of a warp deals with a token's slot k.
#pragma once

#include "kernels/expert/exchange.hpp"
#include "kernels/expert/vectors.hpp"
#include "kernels/signalling.cuh"

namespace ringside::kernels {

inline constexpr int kWarps = kWholeSmThreads / kWarpThreads;

__device__ inline int lane_index() { return threadIdx.x % kWarpThreads; }
__device__ inline int warp_index() { return threadIdx.x / kWarpThreads; }
__device__ inline int lowest_lane(uint32_t lanes) { return __ffs(lanes) - 1; }

// One slot of one of this rank's tokens.
struct Choice {
  int expert;         // -1 where it is masked or past the end
  int rank;           // likewise
  uint32_t siblings;  // the slots that chose the same rank

  __device__ bool valid() const { return expert >= 0; }
  __device__ bool first_for_rank() const { return valid() && lowest_lane(siblings) == lane_index(); }
};

class ExchangeBlock {
 public:
  __device__ ExchangeBlock(const Channel& peers, const Exchange& exchange, int chunk_channels)
      : channel(peers),
        shape(exchange.shape),
        tensors(exchange.tensors),
        workspace(exchange.workspace),
        share(block_share(exchange.shape, chunk_channels, gridDim.x, blockIdx.x)),
        rank_of(exchange.shape.local_experts) {}

  template <class T = std::byte>
  __device__ T* on(int rank, size_t offset) const {
    return reinterpret_cast<T*>(channel.heaps[rank] + offset);
  }

  template <class T = std::byte>
  __device__ T* own(size_t offset) const {
    return on<T>(shape.rank, offset);
  }

  __device__ int expert_of(int token, int slot) const {
    if (token >= shape.tokens || slot >= shape.top_k) return -1;
    return static_cast<int>(own<int64_t>(tensors.ids)[token * shape.top_k + slot]);
  }

  __device__ Choice choice(int token) const {
    const int expert = expert_of(token, lane_index());
    const int rank = rank_of(expert);
    return {expert, rank, __match_any_sync(kWholeWarp, rank)};
  }

  // This lane's entry in a [token][top_k] tensor, or 0 where it has none.
  template <class T>
  __device__ T slot_value(size_t offset, int token) const {
    return lane_index() < shape.top_k ? own<T>(offset)[token * shape.top_k + lane_index()] : T{};
  }

  // Has a warp call work(arrival, slots, chunk) for each of the block's units of the peers' tokens that chose
  // several experts here. `arrival` is source * capacity + token.
  template <class Work>
  __device__ void for_each_repeated_arrival(Work work) const {
    __shared__ int arrivals[kWholeSmThreads];
    __shared__ uint32_t masks[kWholeSmThreads];
    __shared__ int found;
    const int tokens = share.tokens.end - share.tokens.begin;
    for (int first = 0; first < shape.ranks * tokens; first += kWholeSmThreads) {
      const int source = (first + static_cast<int>(threadIdx.x)) / tokens;
      const int arrival = source * shape.capacity + share.tokens.begin + (first + threadIdx.x) % tokens;
      const uint32_t slots =
          source < shape.ranks && source != shape.rank ? own<uint32_t>(workspace.slot_masks)[arrival] : 0;
      if (first > 0) __syncthreads();
      if (threadIdx.x == 0) found = 0;
      __syncthreads();
      if (__popc(slots) > 1) {
        const int place = atomicAdd(&found, 1);
        arrivals[place] = arrival;
        masks[place] = slots;
      }
      __syncthreads();
      for (int item = warp_index(); item < found * share.chunks; item += kWarps) {
        const int job = item / share.chunks;
        const int chunk = item - job * share.chunks;
        const int unit = arrivals[job] % shape.capacity * share.chunks + chunk;
        if (unit >= share.units.begin && unit < share.units.end) work(arrivals[job], masks[job], chunk);
      }
    }
  }

  const Channel& channel;
  const ExpertShape& shape;
  const ExpertTensors& tensors;
  const ExchangeWorkspace& workspace;
  const BlockShare share;
  const RankOfExpert rank_of;
};

__device__ inline Bf16Pairs load_vector(const Bf16Pairs* from) {
  return bits_as<Bf16Pairs>(load_data(reinterpret_cast<const uint4*>(from)));
}
__device__ inline Fp8Quads load_vector(const Fp8Quads* from) {
  return bits_as<Fp8Quads>(load_data(reinterpret_cast<const uint2*>(from)));
}
__device__ inline void store_vector(Bf16Pairs* to, const Bf16Pairs& vector) {
  store_data(reinterpret_cast<uint4*>(to), bits_as<uint4>(vector));
}
__device__ inline void store_vector(Fp8Quads* to, const Fp8Quads& vector) {
  store_data(reinterpret_cast<uint2*>(to), bits_as<uint2>(vector));
}

}  // namespace ringside::kernels
