// How the ranks of one host reach each other. Each has a heap of the same layout, and maps all the others.
// A heap begins with a Control block; data lies after it and is named by its offset, since addresses differ.
#pragma once

#include "kernels/portable.hpp"

namespace ringside::kernels {

inline constexpr int kMaxRanks = 64;
inline constexpr int kMaxBlocks = 256;
inline constexpr size_t kPacketBytes = 16;
inline constexpr size_t kPacketPayloadBytes = 8;
inline constexpr size_t kPacketsPerParity = size_t{1} << 19;

// All zero before the first call.
struct Control {
  uint32_t epochs[kMaxBlocks];  // the epoch of the last call that each block took part in
  uint32_t tickets;             // deals out one kernel's work, and is back at 0 when it ends
  uint32_t gave_up;             // a wait has timed out, so later ones need not
  alignas(256) uint32_t flags[2][2][kMaxBlocks][kMaxRanks];              // [parity][stage][block][sender]
  alignas(4096) std::byte packets[2][kPacketsPerParity * kPacketBytes];  // [parity], then [block][sender]
};

struct Channel {
  int rank;
  int ranks;
  int max_blocks;  // these must be resident together with every other rank's
  bool overlap;    // small kernels may launch while the one before them runs
  uint64_t patience_ns;
  uint32_t* missing_rank;  // in host memory; becomes 1 + the rank that a wait gave up on
  std::byte* heaps[kMaxRanks];
};

// Epoch 0 is skipped, since cleared memory holds it. Parity still alternates.
RINGSIDE_PORTABLE constexpr uint32_t next_epoch(uint32_t epoch) {
  return epoch == UINT32_MAX ? 2 : epoch + 1;
}

// Whether this GPU, and the code built for it, can honour Channel::overlap.
bool launches_can_overlap();

}  // namespace ringside::kernels
