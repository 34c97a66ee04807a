// What the blocks of the dispatch and combine kernels share.
#pragma once

#include "kernels/expert/warp.cuh"

namespace ringside::kernels {

class ExchangeBlock {
 public:
  __device__ ExchangeBlock(const Channel& peers, const ExchangeWork& arguments)
      : channel(peers),
        work(arguments),
        shape(arguments.shape),
        tensors(arguments.tensors),
        workspace(arguments.workspace),
        share(arguments.share(blockIdx.x)) {}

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
    return choice_of(expert_of(token, lane_index()), work.local_experts);
  }

  // This lane's entry in a [token][top_k] tensor, or 0 where it has none.
  template <class T>
  __device__ T slot_value(size_t offset, int token) const {
    return lane_index() < shape.top_k ? own<T>(offset)[token * shape.top_k + lane_index()] : T{};
  }

  // Brings the start of the block's tokens into L2 while the counts travel.
  __device__ void prefetch_tokens() const {
    constexpr size_t kLineBytes = 128;
    const size_t at =
        share.tokens.begin * shape.bf16_row_bytes() + (threadIdx.x * share.crew + share.member) * kLineBytes;
    if (at < lesser(share.tokens.end, shape.tokens) * shape.bf16_row_bytes())
      prefetch_to_l2(own(tensors.tokens + at));
  }

  const Channel& channel;
  const ExchangeWork& work;
  const ExpertShape& shape;
  const ExpertTensors& tensors;
  const ExchangeWorkspace& workspace;
  const BlockShare share;
};

// A list of tokens that have come to this rank. Any thread may add one, and the warps then share their
// chunks.
struct Arrivals {
  struct Arrival {
    uint16_t source;
    uint16_t token;
    uint32_t slots;  // those that chose an expert here
  };

  __device__ void add(int source, int token, uint32_t slots) {
    list[atomicAdd(&count, 1)] = {static_cast<uint16_t>(source), static_cast<uint16_t>(token), slots};
  }

  // Has a warp call handle(arrival, chunk) for each of the block's units among them.
  template <class Handle>
  __device__ void for_each_unit(const ExchangeBlock& block, Handle handle) const {
    const Divisor& turns = block.work.turns;
    const BlockShare& share = block.share;
    const int items = count * turns.value();
    // Warp 0 comes last, since it is the one that signals.
    for (int item = kWarps - 1 - warp_index(); item < items; item += kWarps) {
      const Arrival arrival = list[turns.into(item)];
      const int first = arrival.token * block.work.chunks.value();
      const int unit = share.own_from(first) + (item - turns.into(item) * turns.value()) * share.crew;
      if (unit >= share.units.begin && unit < lesser(share.units.end, first + block.work.chunks.value()))
        handle(arrival, unit - first);
    }
  }

  Arrival list[kWholeSmThreads];
  int count;
};

inline void launch_exchange(void (*kernel)(Channel, ExchangeWork), int chunk_channels, const Channel& channel,
                            const Exchange& exchange, Stream stream) {
  const int blocks = exchange_blocks(exchange.shape, channel.max_blocks);
  launch_call(kernel, channel, {blocks, kWholeSmThreads}, ExchangeWork(exchange, chunk_channels, blocks),
              stream);
}

}  // namespace ringside::kernels
