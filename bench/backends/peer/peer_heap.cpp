#include <algorithm>

#include "bench/backends/peer/peer_operations.hpp"

namespace ringside {

PeerDomain& PeerHeap::join(const Team& team) {
  if (machine_.world().any(!domain_ || domain_->team().members != team.members)) {
    disconnect();
    domain_.emplace(machine_, nccl_path_, team);
  }
  return domain_.value();
}

PeerChannel PeerHeap::open(const Team& team, size_t data_bytes, int blocks) {
  constexpr size_t kGrainBytes = size_t{16} << 20;
  Gpu& gpu = *machine_.gpu();
  World& world = machine_.world();
  const int share = std::min(machine_.sms_per_rank(), kernels::kMaxBlocks);
  if (std::max(blocks, 1) > share)
    throw Unsupported("{} blocks are more than a rank's {} SMs", std::max(blocks, 1), share);
  PeerDomain& domain = join(team);
  if (domain.ranks() > kernels::kMaxRanks)
    throw Unsupported("peer takes at most {} ranks that map each other's memory", kernels::kMaxRanks);

  gpu.synchronize();
  if (const size_t bytes = world.max(kHeapDataOffset + data_bytes); world.any(bytes > bytes_)) {
    release();
    shared_ = domain.share(kernels::round_up(bytes, kGrainBytes));
    bytes_ = kernels::round_up(bytes, kGrainBytes);
  }
  PeerChannel channel{{.rank = team.rank - domain.first_rank(),
                       .ranks = domain.ranks(),
                       .max_blocks = blocks > 0 ? blocks : share,
                       .overlap = kernels::launches_can_overlap(),
                       .patience_ns = gpu.patience_ns(),
                       .missing_rank = gpu.missing_rank(),
                       .first_rank = domain.first_rank()},
                      shared_.window,
                      domain.atomics() != PeerAtomics::Absent,
                      domain.resolved()};
  std::ranges::copy(shared_.heaps, channel.heaps);
  gpu.zero(channel.heaps[channel.rank], sizeof(kernels::Control));
  gpu.synchronize();
  world.agree();
  return channel;
}

// Memory may be freed only once no peer has it mapped.
void PeerHeap::release() {
  bytes_ = 0;
  shared_.imports.clear();
  machine_.world().agree();
  shared_ = {};
}

void PeerHeap::disconnect() {
  release();
  domain_.reset();
}

}  // namespace ringside
