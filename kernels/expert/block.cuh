// What the dispatch and combine kernels share. Lane k of a warp deals with a token's slot k.
#pragma once

#include <type_traits>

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
  __device__ ExchangeBlock(const Channel& peers, const ExchangeWork& arguments)
      : channel(peers),
        work(arguments),
        shape(arguments.shape),
        tensors(arguments.tensors),
        workspace(arguments.workspace),
        share(arguments.share(blockIdx.x)) {}

  __device__ int rank_of(int expert) const { return expert < 0 ? -1 : work.local_experts.into(expert); }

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

  // Has a warp call handle(arrival, slots, chunk) for each of the block's units of the peers' tokens that
  // chose several experts here. `arrival` is source * capacity + token.
  template <class Handle>
  __device__ void for_each_repeated_arrival(Handle handle) const {
    struct Job {
      uint16_t source;
      uint16_t token;
      uint32_t slots;
    };
    __shared__ Job jobs[kWholeSmThreads];
    __shared__ int found;
    const int rank_bits = 32 - __clz(shape.ranks - 1);
    const int source = threadIdx.x & ((1 << rank_bits) - 1);
    for (int first = share.tokens.begin; first < share.tokens.end; first += kWholeSmThreads >> rank_bits) {
      const int token = first + (threadIdx.x >> rank_bits);
      uint32_t slots = 0;
      if (token < share.tokens.end && source < shape.ranks && source != shape.rank) {
        const int arrival = source * shape.capacity + token;
        slots = own<uint32_t>(workspace.slot_masks)[arrival];
        prefetch_to_l1(own<int>(workspace.slot_rows) + arrival * shape.top_k);
        prefetch_to_l1(own<float>(workspace.slot_weights) + arrival * shape.top_k);
      }
      if (first != share.tokens.begin) __syncthreads();
      if (threadIdx.x == 0) found = 0;
      __syncthreads();
      if (__popc(slots) > 1) jobs[atomicAdd(&found, 1)] = {uint16_t(source), uint16_t(token), slots};
      __syncthreads();
      const int chunks = work.chunks.value();
      for (int item = warp_index(); item < found * chunks; item += kWarps) {
        const Job job = jobs[work.chunks.into(item)];
        const int chunk = item - work.chunks.into(item) * chunks;
        const int unit = job.token * chunks + chunk;
        if (unit >= share.units.begin && unit < share.units.end) {
          handle(job.source * shape.capacity + job.token, job.slots, chunk);
        }
      }
    }
  }

  const Channel& channel;
  const ExchangeWork& work;
  const ExpertShape& shape;
  const ExpertTensors& tensors;
  const ExchangeWorkspace& workspace;
  const BlockShare share;
};

// Whether the kernel will touch the data again, and so whether it is worth its place in L2.
enum class Reuse { Again, Never };

template <class Vector>
using WordOf = std::conditional_t<sizeof(Vector) == sizeof(uint4), uint4, uint2>;

template <class Vector>
__device__ Vector load_vector(const Vector* from, Reuse reuse) {
  const auto* word = reinterpret_cast<const WordOf<Vector>*>(from);
  return bits_as<Vector>(reuse == Reuse::Again ? load_data(word) : load_last(word));
}

template <class Vector>
__device__ void store_vector(Vector* to, const Vector& vector, Reuse reuse) {
  auto* word = reinterpret_cast<WordOf<Vector>*>(to);
  const auto value = bits_as<WordOf<Vector>>(vector);
  reuse == Reuse::Again ? store_data(word, value) : store_last(word, value);
}

inline void launch_exchange(void (*kernel)(Channel, ExchangeWork), int chunk_channels, const Channel& channel,
                            const Exchange& exchange, Stream stream) {
  const int blocks = exchange_blocks(exchange.shape, channel.max_blocks);
  launch_call(kernel, channel, {blocks, kWholeSmThreads}, ExchangeWork(exchange, chunk_channels, blocks),
              stream);
}

}  // namespace ringside::kernels
