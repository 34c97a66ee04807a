// Copies straight between the ranks' inputs and outputs: every collective that only moves data. A rank either
// pulls what it needs or pushes what it has; a push to every rank reads its source once.
//
// After the entry barrier every input is ready and every output free. No kernel ends before the exit barrier,
// by which time no peer still reads its input or writes its output. Pulling needs no fence there.
#include <algorithm>

#include "kernels/collectives/collectives.hpp"
#include "kernels/signalling.cuh"

namespace ringside::kernels {

// Launch cost grows with the size of the arguments, so there is a short form for few ranks.
template <int kCapacity>
struct CopyWork {
  size_t base;
  int count;
  uint32_t slabs;  // to be drawn, or 0 where the call is too short for that
  bool writes_to_peers;
  Transfer transfers[kCapacity];
};

namespace {

constexpr int kWordsInFlight = 4;
constexpr size_t kTileBytes = kWarpThreads * kWordsInFlight * sizeof(uint4);
constexpr size_t kSlabBytes = kWholeSmThreads / kWarpThreads * kTileBytes;  // a tile for each warp of a block

// A warp copies bytes [begin, end) of a transfer.
template <class Word>
__device__ void copy_words(const Channel& channel, const Transfer& transfer, size_t base, size_t begin,
                           size_t end) {
  const int words = static_cast<int>((end - begin) / sizeof(Word));
  const auto* from =
      reinterpret_cast<const Word*>(channel.heaps[transfer.from] + base + transfer.from_offset + begin);
  for (int at = threadIdx.x % kWarpThreads; at < words; at += kWarpThreads * kWordsInFlight) {
    Word held[kWordsInFlight] = {};
#pragma unroll
    for (int i = 0; i < kWordsInFlight; ++i) {
      if (at + i * kWarpThreads < words) held[i] = load_data(from + at + i * kWarpThreads);
    }
    int rank = transfer.to == kEveryRank ? channel.rank : transfer.to;
    for (int left = transfer.to == kEveryRank ? channel.ranks : 1; left > 0; --left) {
      auto* to = reinterpret_cast<Word*>(channel.heaps[rank] + base + transfer.to_offset + begin);
#pragma unroll
      for (int i = 0; i < kWordsInFlight; ++i) {
        if (at + i * kWarpThreads < words && to != from) store_last(to + at + i * kWarpThreads, held[i]);
      }
      rank = rank + 1 == channel.ranks ? 0 : rank + 1;
    }
  }
}

// In the widest words that the two ends' alignment allows, and what is left over byte by byte.
__device__ void copy_tile(const Channel& channel, const Transfer& transfer, size_t base, size_t begin) {
  const size_t end = lesser(begin + kTileBytes, transfer.bytes);
  const size_t offsets = transfer.from_offset | transfer.to_offset;
  size_t rest = begin;
  if (offsets % sizeof(uint4) == 0) {
    copy_words<uint4>(channel, transfer, base, begin, end);
    rest = end - end % sizeof(uint4);
  } else if (offsets % sizeof(uint32_t) == 0) {
    copy_words<uint32_t>(channel, transfer, base, begin, end);
    rest = end - end % sizeof(uint32_t);
  }
  if (rest != end) copy_words<unsigned char>(channel, transfer, base, rest, end);
}

// A long call is bound by the SMs' paths to memory, which are not all equally fast. So after its first slab,
// each block draws the next when it is ready. There is one draw for each slab, which takes the counter round
// to 0.
template <int kCapacity>
__device__ void copy_drawn_slabs(const Channel& channel, const CopyWork<kCapacity>& work) {
  __shared__ uint32_t drawn[2];
  int i = 0;
  size_t start = 0;  // of transfer i
  for (uint32_t slab = blockIdx.x, turn = 0; slab < work.slabs; slab = drawn[turn], turn ^= 1) {
    if (threadIdx.x == 0)
      drawn[turn] = gridDim.x + atomicInc(&control_of(channel, channel.rank)->tickets, work.slabs - 1);
    const size_t at = slab * kSlabBytes + threadIdx.x / kWarpThreads * kTileBytes;
    for (; i < work.count && at - start >= work.transfers[i].bytes; ++i)
      start += round_up(work.transfers[i].bytes, kTileBytes);
    if (i < work.count) copy_tile(channel, work.transfers[i], work.base, at - start);
    __syncthreads();
  }
}

// A tile that goes to every rank is so much work that each warp can draw its own, in the same way.
__device__ void fan_out(const Channel& channel, const Transfer& transfer, size_t base, size_t at,
                        size_t stride) {
  const auto tiles = static_cast<uint32_t>(ceil_div(transfer.bytes, kTileBytes));
  uint32_t* tickets = &control_of(channel, channel.rank)->tickets;
  while (at < transfer.bytes) {
    const uint32_t ticket = threadIdx.x % kWarpThreads == 0 ? atomicInc(tickets, tiles - 1) : 0;
    copy_tile(channel, transfer, base, at);
    at = stride + __shfl_sync(kWholeWarp, ticket, 0) * kTileBytes;
  }
}

// Between two ranks a tile is so little work that the warps' draws would queue at the counter.
RINGSIDE_PORTABLE bool fans_out(const Channel& channel, const Transfer* transfers, size_t count) {
  return count == 1 && transfers[0].to == kEveryRank && channel.ranks > 2;
}

}  // namespace

// The transfers' tiles lie end to end. Unless they are drawn, they are dealt to the warps in turn.
template <int kCapacity, bool kDrawsSlabs>
__global__ void __launch_bounds__(kWholeSmThreads, 1)
    copy_between_peers(const __grid_constant__ Channel channel,
                       const __grid_constant__ CopyWork<kCapacity> work) {
  const Call call(channel);
  call.arrive(Stage::Entry);
  const size_t stride = size_t{gridDim.x} * (blockDim.x / kWarpThreads) * kTileBytes;
  size_t at = (size_t{blockIdx.x} * (blockDim.x / kWarpThreads) + threadIdx.x / kWarpThreads) * kTileBytes;
  call.wait(Stage::Entry);
  if constexpr (kDrawsSlabs) {
    copy_drawn_slabs(channel, work);
  } else if (fans_out(channel, work.transfers, work.count) && work.transfers[0].bytes > stride) {
    fan_out(channel, work.transfers[0], work.base, at, stride);
  } else {
    for (int i = 0; i < work.count; ++i) {
      const Transfer& transfer = work.transfers[i];
      for (; at < transfer.bytes; at += stride) copy_tile(channel, transfer, work.base, at);
      at -= round_up(transfer.bytes, kTileBytes);
    }
  }
  work.writes_to_peers ? call.publish(Stage::Exit) : call.finish_reading(Stage::Exit);
  call.wait(Stage::Exit);
  call.end();
}

namespace {

uint32_t slabs_to_draw(const Channel& channel, const Copy& copy, Geometry geometry) {
  constexpr size_t kFewestForABlock = 8;
  if (fans_out(channel, copy.transfers.data(), copy.transfers.size())) return 0;
  size_t bytes = 0;
  for (const Transfer& transfer : copy.transfers) bytes += round_up(transfer.bytes, kTileBytes);
  const size_t slabs = ceil_div(bytes, kSlabBytes);
  const bool is_long = geometry.threads == kWholeSmThreads && slabs >= kFewestForABlock * geometry.blocks;
  return is_long ? static_cast<uint32_t>(slabs) : 0;
}

template <int kCapacity>
void launch_with_capacity(const Channel& channel, const Copy& copy, Stream stream) {
  const size_t tiles = greater<size_t>(ceil_div(copy.largest_bytes, kTileBytes), channel.ranks);
  const Geometry geometry = spread_bulk(tiles * kWarpThreads, copy.largest_written_bytes, channel.max_blocks);
  CopyWork<kCapacity> work{copy.base,
                           static_cast<int>(copy.transfers.size()),
                           slabs_to_draw(channel, copy, geometry),
                           copy.writes_to_peers,
                           {}};
  std::copy(copy.transfers.begin(), copy.transfers.end(), work.transfers);
  launch_call(work.slabs > 0 ? copy_between_peers<kCapacity, true> : copy_between_peers<kCapacity, false>,
              channel, geometry, work, stream);
}

}  // namespace

void launch_copy(const Channel& channel, const Copy& copy, Stream stream) {
  constexpr int kFew = 8;
  if (copy.transfers.size() <= kFew) return launch_with_capacity<kFew>(channel, copy, stream);
  launch_with_capacity<kMaxRanks>(channel, copy, stream);
}

}  // namespace ringside::kernels
