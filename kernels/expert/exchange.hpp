// Dispatch and combine between the ranks of one host. A combine returns the rows of the dispatch before it.
#pragma once

#include "kernels/channel.hpp"
#include "kernels/expert/shape.hpp"

namespace ringside::kernels {

// Rows are counted in bins: one for each expert, and in the layouts with one row for each rank, one for each
// rank after those.
RINGSIDE_PORTABLE int bins_of(const ExpertShape& shape) {
  return shape.experts + (shape.by_expert() ? 0 : shape.ranks);
}

// The kernels' own memory, as heap offsets. All zero before the first call.
struct ExchangeWorkspace {
  size_t counts;        // tagged words [parity][source][bin]
  size_t routes;        // int32 [capacity][top_k]: the row that each of this rank's choices went to
  size_t slot_masks;    // expert-major: uint32 [source][capacity]: which of a token's slots came here
  size_t slot_rows;     // expert-major: int32 [source][capacity][top_k]
  size_t slot_weights;  // expert-major: f32, likewise
  size_t partials;      // rank_local_reduce: bf16 [source][capacity][hidden]
  size_t end;
};

inline ExchangeWorkspace place_workspace(const ExpertShape& shape, size_t start) {
  const size_t arrivals = shape.by_expert() ? shape.rows_per_expert() : 0;
  Offsets at(start);
  return {.counts = at.take(2 * sizeof(uint64_t) * shape.ranks * bins_of(shape)),
          .routes = at.take(sizeof(int32_t) * shape.capacity * shape.top_k),
          .slot_masks = at.take(arrivals * sizeof(uint32_t)),
          .slot_rows = at.take(arrivals * shape.top_k * sizeof(int32_t)),
          .slot_weights = at.take(arrivals * shape.top_k * sizeof(float)),
          .partials = at.take(shape.sends_every_row() ? 0 : arrivals * shape.bf16_row_bytes()),
          .end = at.end()};
}

struct Exchange {
  ExpertShape shape;
  ExpertTensors tensors;
  ExchangeWorkspace workspace;
};

// A warp's unit of work is one chunk of one token.
inline constexpr int kDispatchChunkChannels = 1024;
inline constexpr int kCombineChunkChannels = 512;

// Block b has the same units on every rank, so it depends on block b of its peers alone.
struct BlockShare {
  int chunks;  // in a token
  Range<int> units;
  Range<int> tokens;  // those that the units touch
};

RINGSIDE_PORTABLE BlockShare block_share(const ExpertShape& shape, int chunk_channels, int blocks,
                                         int block) {
  const int chunks = ceil_div(shape.hidden, chunk_channels);
  const Range<int> units = share_of(shape.capacity * chunks, blocks, block);
  return {chunks, units, {units.begin / chunks, ceil_div(units.end, chunks)}};
}

// Both kernels have this grid, which keeps all their blocks at one epoch.
inline int exchange_blocks(const ExpertShape& shape, int max_blocks) {
  return lesser(max_blocks, shape.capacity * ceil_div(shape.hidden, kDispatchChunkChannels));
}

// expert / local_experts without a division.
class RankOfExpert {
 public:
  RINGSIDE_PORTABLE explicit RankOfExpert(int local_experts)
      : reciprocal_(ceil_div(1 << kShift, local_experts)) {}
  RINGSIDE_PORTABLE int operator()(int expert) const {
    return expert < 0 ? -1 : (expert * reciprocal_) >> kShift;
  }

 private:
  static constexpr int kShift = 20;  // exact up to kMaxExperts
  int reciprocal_;
};

void launch_dispatch(const Channel& channel, const Exchange& exchange, Stream stream);
void launch_combine(const Channel& channel, const Exchange& exchange, Stream stream);

}  // namespace ringside::kernels
