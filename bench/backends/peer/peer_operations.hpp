// A rank's heap, and the operations on a channel over it.
#pragma once

#include "bench/backends/backend.hpp"
#include "kernels/channel.hpp"

namespace ringside {

// Where data, and so an operation's slots, start in a heap.
inline constexpr size_t kHeapDataOffset = sizeof(kernels::Control);

// It maps the rest of the team's heaps through CUDA IPC. Every member is collective.
class PeerHeap {
 public:
  explicit PeerHeap(Machine& machine) : world_(machine.world()), gpu_(*machine.gpu()) {}

  // A channel with room for `data_bytes` after a cleared Control block. Earlier channels end here.
  kernels::Channel open(const Team& team, size_t data_bytes, int max_blocks, bool overlap);

  void release();

 private:
  void map(const Team& team, size_t bytes);

  World& world_;
  Gpu& gpu_;
  Pool pool_;
  std::vector<Buffer> imports_;
  std::vector<int> members_;
  std::vector<std::byte*> heaps_;
};

std::unique_ptr<Operation> make_peer_collective(const Request& request, const kernels::Channel& channel,
                                                Gpu& gpu);

// The heap that the exchange needs after the request's slots.
size_t peer_exchange_workspace_bytes(const Request& request);

// Collective. The channel must be fresh, and is the exchange's alone.
std::unique_ptr<Operation> make_peer_exchange(const Request& request, const kernels::Channel& channel,
                                              Machine& machine);

}  // namespace ringside
