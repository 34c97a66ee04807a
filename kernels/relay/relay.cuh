// What the kernels of an exchange across hosts share.
#pragma once

#include "kernels/expert/warp.cuh"
#include "kernels/relay/relay.hpp"

namespace ringside::kernels {

// A kernel's arguments: the exchange, and what the host can work out for it.
struct RelayWork : Relay {
  explicit RelayWork(const Relay& relay)
      : Relay(relay),
        parcel(shape),
        hosts(shape.hosts()),
        own_host(shape.rank / shape.host_ranks),
        local_experts(shape.local_experts),
        host_experts(shape.host_experts()) {}

  DispatchParcel parcel;
  int hosts;
  int own_host;
  Divisor local_experts;
  Divisor host_experts;
};

class RelayBlock {
 public:
  __device__ RelayBlock(const Channel& peers, const RelayWork& arguments)
      : channel(peers),
        work(arguments),
        shape(arguments.shape),
        tensors(arguments.tensors),
        workspace(arguments.workspace) {}

  // `place` is a rank of this host.
  template <class T = std::byte>
  __device__ T* on(int place, size_t offset) const {
    return reinterpret_cast<T*>(channel.heaps[place] + offset);
  }

  template <class T = std::byte>
  __device__ T* own(size_t offset) const {
    return on<T>(channel.rank, offset);
  }

  __device__ size_t parcel_to(int host, const Parcels& parcels) const {
    return (host == work.own_host ? parcels.inbox : parcels.outbox) + host * parcels.stride;
  }
  __device__ static size_t parcel_from(int host, const Parcels& parcels) {
    return parcels.inbox + host * parcels.stride;
  }

  // This lane's entry in a [token][top_k] table, or `otherwise` where it has none.
  template <class T>
  __device__ T slot_value(size_t offset, int token, T otherwise = {}) const {
    return lane_index() < shape.top_k ? own<T>(offset)[token * shape.top_k + lane_index()] : otherwise;
  }

  __device__ int expert_of(int token) const {
    return static_cast<int>(slot_value<int64_t>(tensors.ids, token, -1));
  }

  // Only for a choice that is not masked.
  __device__ int position_of(int token, BinLevel level) const {
    return slot_value<int>(workspace.positions, level * shape.capacity + token);
  }

  // This lane's slot of an entry.
  __device__ RelayedSlot relayed_slot(const std::byte* entry) const {
    if (lane_index() >= shape.top_k) return {.expert = -1};
    return bits_as<RelayedSlot>(load_data(reinterpret_cast<const uint2*>(entry) + lane_index()));
  }

  // Has some warp of the grid call handle(item) for each. Neighbours go to different blocks.
  template <class Handle>
  __device__ static void for_each(int items, Handle handle) {
    for (int item = warp_index() * gridDim.x + blockIdx.x; item < items; item += kWarps * gridDim.x)
      handle(item);
  }

  // The same with handle(row, chunk).
  template <class Handle>
  __device__ void for_each_chunk(int rows, int chunk_channels, Handle handle) const {
    const int chunks = ceil_div(shape.hidden, chunk_channels);
    for_each(rows * chunks, [&](int item) { handle(item / chunks, item % chunks); });
  }

  // Every thread of the block asks together. After a timeout a parcel may hold anything, so the rank reads
  // none, and stays away from its peers' barriers so that they read none of its own.
  __device__ bool must_stop() const { return __syncthreads_or(has_given_up(channel)) != 0; }

  const Channel& channel;
  const RelayWork& work;
  const RelayShape& shape;
  const ExpertTensors& tensors;
  const RelayWorkspace& workspace;
};

inline void launch_relay(void (*kernel)(Channel, RelayWork), const Channel& channel, const Relay& relay,
                         Stream stream) {
  launch_call(kernel, channel, {channel.max_blocks, kWholeSmThreads}, RelayWork(relay), stream);
}

}  // namespace ringside::kernels
