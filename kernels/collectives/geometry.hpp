// How many blocks and threads a call takes. Every rank must come to the same answer.
#pragma once

#include "kernels/channel.hpp"

namespace ringside::kernels {

inline constexpr int kWarpThreads = 32;
inline constexpr int kWholeSmThreads = 1024;  // at 64 registers each
inline constexpr int kHalfSmThreads = 512;
inline constexpr int kFewestThreads = round_up(kMaxRanks, kWarpThreads);  // one signals to each rank

struct Geometry {
  int blocks;
  int threads;
};

// Spreads `items`, each one thread's worth of work, over as many SMs as they can keep busy.
constexpr Geometry spread(size_t items, int max_blocks) {
  constexpr size_t kItemsWorthABlock = 128;
  const size_t blocks = lesser<size_t>(greater<size_t>(ceil_div(items, kItemsWorthABlock), 1), max_blocks);
  const size_t threads = greater<size_t>(round_up(ceil_div(items, blocks), kWarpThreads), kFewestThreads);
  return {static_cast<int>(blocks), static_cast<int>(lesser<size_t>(threads, kHalfSmThreads))};
}

// A long call gains more from twice the loads in flight than from overlapping its launch.
constexpr Geometry spread_bulk(size_t items, size_t bytes, int max_blocks) {
  constexpr size_t kLongCallBytesPerBlock = size_t{1} << 19;
  Geometry geometry = spread(items, max_blocks);
  if (bytes > kLongCallBytesPerBlock * geometry.blocks) geometry.threads = kWholeSmThreads;
  return geometry;
}

inline constexpr int kPacketsPerLine = 16;

// The packets that one block can take from one sender in one call. Each half is whole cache lines.
RINGSIDE_PORTABLE constexpr size_t packets_per_mailbox(int ranks, int max_blocks) {
  return kPacketsPerParity / static_cast<size_t>(ranks * max_blocks) / (2 * kPacketsPerLine) * 2 *
         kPacketsPerLine;
}

// The longest message between two ranks that travels as packets, in each of a call's one or two trips.
constexpr size_t packet_capacity_bytes(int ranks, int max_blocks, int trips) {
  return packets_per_mailbox(ranks, max_blocks) / trips * max_blocks * kPacketBytes;
}

// Blocks take whole lines of packets, and each has at least one.
constexpr Geometry spread_packets(size_t bytes, int ranks, int max_blocks, int trips) {
  const size_t packets = ceil_div(bytes, kPacketBytes);
  Geometry geometry = spread(packets, max_blocks);
  const size_t room = packets_per_mailbox(ranks, max_blocks) / trips;
  geometry.blocks = greater(geometry.blocks, static_cast<int>(ceil_div(packets, room)));
  return geometry;
}

}  // namespace ringside::kernels
