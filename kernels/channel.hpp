// How the ranks of one host or NVLink domain reach each other. Each has a heap of the same layout, and maps
// all the others. A heap begins with a Control block; data lies after it and is named by its offset, since
// addresses differ.
#pragma once

#include "kernels/portable.hpp"

namespace ringside::kernels {

inline constexpr int kMaxRanks = 72;
inline constexpr int kMaxBlocks = 256;
inline constexpr size_t kPacketBytes = 8;
inline constexpr size_t kPacketsPerParity = size_t{1} << 20;

// All zero before the first call.
struct Control {
  uint32_t epochs[kMaxBlocks];  // the epoch of the last call that each block took part in
  uint32_t tickets;             // deals out one kernel's work, and is back at 0 when it ends
  uint32_t gave_up;             // a wait has timed out, so later ones need not
  alignas(256) uint32_t flags[2][3][kMaxBlocks][round_up(kMaxRanks, 32)];  // [parity][stage][block][sender]
  alignas(4096) uint64_t packets[2 * kPacketsPerParity];                   // see mailboxes.cuh
  uint8_t escapes[2 * kPacketsPerParity];                                  // one for each packet
};

template <int kHeaps>
struct ChannelFor {
  int rank;
  int ranks;
  int max_blocks;  // these must be resident together with every other rank's
  bool overlap;    // small kernels may launch while the one before them runs
  uint64_t patience_ns;
  uint32_t* missing_rank;  // in host memory; becomes 1 + first_rank + the rank that a wait gave up on
  std::byte* heaps[kHeaps];
  int first_rank = 0;  // the number of rank 0 in a job that has several hosts
};

using Channel = ChannelFor<kMaxRanks>;

// A kernel starts sooner with short arguments, so the quickest ones take only the heaps that there are.
template <int kHeaps>
ChannelFor<kHeaps> with_heaps(const Channel& all) {
  ChannelFor<kHeaps> few{all.rank,         all.ranks, all.max_blocks, all.overlap, all.patience_ns,
                         all.missing_rank, {},        all.first_rank};
  for (int rank = 0; rank < kHeaps; ++rank) few.heaps[rank] = all.heaps[rank];
  return few;
}

// Epoch 0 is skipped, since cleared memory holds it. Parity still alternates.
RINGSIDE_PORTABLE constexpr uint32_t next_epoch(uint32_t epoch) {
  return epoch == UINT32_MAX ? 2 : epoch + 1;
}

// Whether this GPU, and the code built for it, can honour Channel::overlap.
bool launches_can_overlap();

}  // namespace ringside::kernels
