// A rank's heap, and the operations on a channel over it.
#pragma once

#include "bench/backends/backend.hpp"
#include "bench/backends/peer/peer_domain.hpp"
#include "kernels/channel.hpp"

namespace ringside {

// Where data, and so an operation's slots, start in a heap.
inline constexpr size_t kHeapDataOffset = sizeof(kernels::Control);

struct PeerChannel : kernels::Channel {
  void* window;      // NCCL's, or null
  bool has_packets;  // they need stores that arrive whole
  Fields resolved;

  [[nodiscard]] std::byte* slots() const { return heaps[rank] + kHeapDataOffset; }
};

// It is kept from case to case, and replaced only for another team or when it is too small. Every member is
// collective.
class PeerHeap {
 public:
  PeerHeap(Machine& machine, std::string nccl_path) : machine_(machine), nccl_path_(std::move(nccl_path)) {}

  // It lasts until another team joins.
  PeerDomain& join(const Team& team);

  // A channel over this rank's domain, with room for `data_bytes` after a cleared Control block. Earlier
  // channels end here. `blocks` may be 0, for the rank's share of the SMs.
  PeerChannel open(const Team& team, size_t data_bytes, int blocks);

  [[nodiscard]] bool has_rails() const { return domain_ && domain_->has_rails(); }

  void release();
  void disconnect();

 private:
  Machine& machine_;
  std::string nccl_path_;
  std::optional<PeerDomain> domain_;
  PeerDomain::Shared shared_;
  size_t bytes_ = 0;
};

// The channel may carry other collectives too.
std::unique_ptr<Operation> make_peer_collective(const Request& request, const PeerChannel& channel, Gpu& gpu);

// Collective. An exchange within a domain, or across them, on a fresh channel of its own.
std::unique_ptr<Operation> make_peer_exchange(const Request& request, PeerHeap& heap, Machine& machine);

}  // namespace ringside
