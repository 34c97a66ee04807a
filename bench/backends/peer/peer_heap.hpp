// A rank's heap, and its mappings of the rest of the team's through CUDA IPC. Every member is collective.
#pragma once

#include "bench/runtime/machine.hpp"
#include "kernels/channel.hpp"

namespace ringside {

// Where data starts in a heap.
inline constexpr size_t kHeapDataOffset = sizeof(kernels::Control);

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

}  // namespace ringside
