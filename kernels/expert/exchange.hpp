// Dispatch and combine between the ranks of one channel. A combine returns the rows of the dispatch before
// it.
#pragma once

#include "kernels/channel.hpp"
#include "kernels/expert/shape.hpp"

namespace ringside::kernels {

// Rows are counted in bins: one for each expert, and in the layouts with one row for each rank, one for each
// rank after those. Empty bins make up whole loads.
inline constexpr int kBinsPerLoad = 4;
inline int bins_of(const ExpertShape& shape) {
  return static_cast<int>(round_up(shape.experts + (shape.by_expert() ? 0 : shape.ranks), kBinsPerLoad));
}

// The kernels' own memory, as heap offsets. All that comes before `staged` is zero before the first call.
struct ExchangeWorkspace {
  size_t dispatches;    // uint32 [block]: how many it has taken part in
  size_t counts;        // uint32 [source][bin]: see row_counter.cuh
  size_t routes;        // int32 [capacity][top_k]: the row that each of this rank's choices went to
  size_t choices;       // expert-major: uint32 [source][capacity][top_k]: see dispatch_by_expert.cu
  size_t slot_masks;    // expert-major: uint32 [source][capacity]: which of a token's slots came here
  size_t slot_rows;     // expert-major: int32 [source][capacity][top_k]
  size_t slot_weights;  // expert-major: f32, likewise
  size_t staged;        // expert-major with FP8: this rank's tokens, as staged rows
  size_t partials;      // rank_local_reduce: bf16 [source][capacity][hidden]
  size_t end;
};

inline ExchangeWorkspace place_workspace(const ExpertShape& shape, size_t start) {
  const size_t arrivals = shape.by_expert() ? shape.rows_per_expert() : 0;
  Offsets at(start);
  return {.dispatches = at.take(sizeof(uint32_t) * kMaxBlocks),
          .counts = at.take(sizeof(uint32_t) * shape.ranks * bins_of(shape)),
          .routes = at.take(sizeof(int32_t) * shape.capacity * shape.top_k),
          .choices = at.take(arrivals * shape.top_k * sizeof(uint32_t)),
          .slot_masks = at.take(arrivals * sizeof(uint32_t)),
          .slot_rows = at.take(arrivals * shape.top_k * sizeof(int32_t)),
          .slot_weights = at.take(arrivals * shape.top_k * sizeof(float)),
          .staged = at.take(shape.by_expert() && shape.fp8() ? shape.capacity * shape.staged_row_bytes() : 0),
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

// Division by multiplication, exact while dividend * divisor is below 2^31. With 32 warps on an SM, every
// hundred instructions that they all run cost about 0.4 us, and a division is twenty.
class Divisor {
 public:
  explicit Divisor(int value) : value_(value), reciprocal_(ceil_div<uint32_t>(1U << 31, value)) {}

  [[nodiscard]] RINGSIDE_PORTABLE int value() const { return value_; }
  [[nodiscard]] RINGSIDE_PORTABLE int into(int dividend) const {
    return static_cast<int>((uint64_t{2U * static_cast<uint32_t>(dividend)} * reciprocal_) >> 32);
  }

 private:
  int value_;
  uint32_t reciprocal_;
};

// Neighbouring blocks make up a crew, which has a run of units and deals them out in turn. Tokens differ in
// their rows here, so blocks finish closer together with parts of many tokens than with all of a few.
//
// Block b has the same units on every rank. So it waits only for block b of its peers, and in a dispatch for
// their block 0 and the first block of its crew.
struct BlockShare {
  Range<int> units;   // the crew's
  Range<int> tokens;  // those that they touch
  int member;
  int crew;  // a power of two

  // The block's first unit from `unit` on, if the crew's run went on for ever.
  [[nodiscard]] RINGSIDE_PORTABLE int own_from(int unit) const {
    return unit + ((member - unit) & (crew - 1));
  }
};

// Every member of a crew goes through all its tokens' choices, so crews are only for few tokens.
inline int crew_size(const ExpertShape& shape, int blocks) {
  constexpr int kLargestCrew = 4;
  constexpr int kFewestCrews = 4;
  constexpr int kMostTokensOfACrew = 32;
  int crew = shape.by_expert() ? kLargestCrew : 1;
  while (crew > 1 && (blocks < kFewestCrews * crew || shape.capacity * crew > kMostTokensOfACrew * blocks))
    crew /= 2;
  return crew;
}

// A kernel's arguments: the exchange, and what the host can work out for it.
struct ExchangeWork : Exchange {
  ExchangeWork(const Exchange& exchange, int chunk_channels, int blocks)
      : Exchange(exchange),
        chunks(ceil_div(shape.hidden, chunk_channels)),
        ranks(shape.ranks),
        local_experts(shape.local_experts),
        bin_groups(bins_of(shape) / kBinsPerLoad),
        crew(crew_size(shape, blocks)),
        turns(ceil_div(chunks.value(), crew.value())),
        units_each(shape.capacity * chunks.value() / crew.into(blocks)),
        units_spare(shape.capacity * chunks.value() % crew.into(blocks)) {}

  [[nodiscard]] RINGSIDE_PORTABLE BlockShare share(int block) const {
    const int number = crew.into(block);
    const int begin = number * units_each + lesser(number, units_spare);
    const int end = begin + units_each + (number < units_spare ? 1 : 0);
    return {{begin, end},
            {chunks.into(begin), chunks.into(end - 1) + 1},
            block - number * crew.value(),
            crew.value()};
  }

  Divisor chunks;  // in a token
  Divisor ranks;
  Divisor local_experts;
  Divisor bin_groups;
  Divisor crew;
  Divisor turns;   // the most chunks of one token that a block has
  int units_each;  // of a crew
  int units_spare;
};

// Both kernels have this grid, which is whole crews.
inline int exchange_blocks(const ExpertShape& shape, int max_blocks) {
  int blocks = lesser(max_blocks, shape.capacity * ceil_div(shape.hidden, kDispatchChunkChannels));
  while (blocks % crew_size(shape, blocks) != 0) --blocks;
  return blocks;
}

void launch_dispatch_by_expert(const Channel& channel, const Exchange& exchange, Stream stream);
void launch_dispatch_by_rank(const Channel& channel, const Exchange& exchange, Stream stream);

inline void launch_dispatch(const Channel& channel, const Exchange& exchange, Stream stream) {
  (exchange.shape.by_expert() ? launch_dispatch_by_expert : launch_dispatch_by_rank)(channel, exchange,
                                                                                     stream);
}

void launch_combine(const Channel& channel, const Exchange& exchange, Stream stream);

}  // namespace ringside::kernels
