// The first half of a dispatch: the counts from which every choice gets its final row, before any token
// moves.
//
// Every block counts all this rank's choices for itself, which spares a barrier across the grid. Block 0
// sends the totals to every rank, in words that also hold the low half of the dispatch's number, so they need
// no flag. Every dispatch rewrites them all, and only after the exit barrier of the one before. A choice's
// place in its bin is then the count of those from lower ranks, plus the count of those from earlier tokens.
// Blocks that share a token write the same values for it.
#pragma once

#include "kernels/expert/block.cuh"

namespace ringside::kernels {

class RowCounter {
 public:
  static constexpr int kMaxBins = kMaxExperts + kMaxRanks;

  struct Shared {
    int earlier[kMaxBins];      // this rank's rows ahead of the next token
    int later[kMaxBins];        // the rest of them, from the block's first token on
    uint32_t marks[kMaxBins];   // a bit for each token of a tile
    int lower[kMaxBins];        // the lower ranks' rows
    int arriving[kMaxExperts];  // [source][local expert]
  };

  __device__ RowCounter(const ExchangeBlock& block, Shared& shared)
      : block_(block),
        shape_(block.shape),
        shared_(shared),
        bins_(block.work.bin_groups.value() * kBinsPerLoad),
        dispatches_(load_relaxed(dispatches())) {}

  // Counts up from 1.
  __device__ uint32_t dispatch_number() const { return dispatches_ + 1; }

  __device__ void send_counts() const {
    count_choices();
    if (blockIdx.x != 0) return;
    const Divisor& groups = block_.work.bin_groups;
#pragma unroll 1
    for (int index = threadIdx.x; index < shape_.ranks * groups.value(); index += kWholeSmThreads) {
      const int rank = groups.into(index);
      const int group = index - rank * groups.value();
      const auto word = [&](int i) {
        const int bin = group * kBinsPerLoad + i;
        return dispatch_number() << 16 | (shared_.earlier[bin] + shared_.later[bin]);
      };
      store_relaxed(counts_on(rank) + shape_.rank * groups.value() + group,
                    {word(0), word(1), word(2), word(3)});
    }
  }

  // Has a warp call place(token, choice, position) for each of the block's tokens. A position is among this
  // rank's rows in the choice's bin, and -1 where the choice has no row of its own. Every thread calls
  // `meanwhile` once, and what that writes to shared memory is ready for `place`.
  template <class Meanwhile, class Place>
  __device__ void number_choices(Meanwhile meanwhile, Place place) const {
    const Range<int> tokens = block_.share.tokens;
    const uint32_t own_mark = 1U << warp_index();
#pragma unroll 1
    for (int first = tokens.begin; first < tokens.end; first += kWarps) {
      if (first != tokens.begin) start_next_tile();
      const int token = first + warp_index();
      Choice choice{-1, -1, 0};
      if (token < tokens.end) choice = block_.choice(token);
      const bool has_row = shape_.by_expert() ? choice.valid() : choice.first_for_rank();
      const int bin = bin_of(choice);
      if (has_row) atomicOr(shared_.marks + bin, own_mark);
      if (first == tokens.begin) meanwhile();
      __syncthreads();
      if (token < tokens.end)
        place(token, choice,
              has_row ? shared_.earlier[bin] + __popc(shared_.marks[bin] & (own_mark - 1)) : -1);
    }
  }

  // The last threads do the waiting, since the first have tokens to deal with. The members after this one
  // need a block-wide barrier first.
  __device__ void receive_counts() const {
    const Divisor& groups = block_.work.bin_groups;
#pragma unroll 1
    for (int index = from_the_last(); index < shape_.ranks * groups.value(); index += kWholeSmThreads) {
      const int source = groups.into(index);
      const uint32_t tag = dispatch_number() << 16;
      Deadline deadline;
      uint4 words;
      do {
        words = load_relaxed(counts_on(shape_.rank) + index);
      } while (((words.x ^ tag) | (words.y ^ tag) | (words.z ^ tag) | (words.w ^ tag)) >> 16 != 0 &&
               !deadline.passed(block_.channel, source));
      int bin = (index - source * groups.value()) * kBinsPerLoad;
      const uint32_t each[kBinsPerLoad] = {words.x, words.y, words.z, words.w};
#pragma unroll
      for (const uint32_t word : each) take_count(source, bin++, word & 0xffff);
    }
  }

  __device__ int bin_of(const Choice& choice) const {
    return shape_.by_expert() ? choice.expert : shape_.experts + choice.rank;
  }

  // The rows that lower ranks have in a bin.
  __device__ int rows_before_own(int bin) const { return shared_.lower[bin]; }

  // The rows that the ranks below `source` have for one of this rank's experts.
  __device__ int rows_before(int source, int local_expert) const {
    int rows = 0;
#pragma unroll 4
    for (int lower = 0; lower < source; ++lower)
      rows += shared_.arriving[lower * shape_.local_experts + local_expert];
    return rows;
  }

  // One block writes how many rows arrive here, and from where.
  __device__ void write_counts() const {
    const int local = from_the_last();
    if (!keeps_the_books() || local >= shape_.local_experts) return;
    int total = 0;
#pragma unroll 1
    for (int source = 0; source < shape_.ranks; ++source) {
      const int count = shared_.arriving[source * shape_.local_experts + local];
      if (shape_.by_expert())
        block_.own<int2>(block_.tensors.segments)[local * shape_.ranks + source] = {count, total};
      total += count;
    }
    block_.own<int>(block_.tensors.expert_counts)[local] = total;
  }

  __device__ void end() const {
    if (threadIdx.x == 0) *dispatches() = dispatch_number();
  }

 private:
  __device__ static bool keeps_the_books() { return blockIdx.x == gridDim.x - 1; }
  __device__ static int from_the_last() { return kWholeSmThreads - 1 - threadIdx.x; }

  __device__ uint32_t* dispatches() const {
    return block_.own<uint32_t>(block_.workspace.dispatches) + blockIdx.x;
  }
  __device__ uint4* counts_on(int rank) const { return block_.on<uint4>(rank, block_.workspace.counts); }

  // A token takes a power of two of lanes, so that a warp counts several at once.
  __device__ void count_choices() const {
    constexpr int kLoadsInFlight = 4;
    const int slot_bits = bits_to_count(shape_.top_k);
    const int slot = threadIdx.x & ((1 << slot_bits) - 1);
    const int own_token = threadIdx.x >> slot_bits;
    const int stride = kWholeSmThreads >> slot_bits;
    const int first_expert = block_.expert_of(own_token, slot);
    for (int bin = threadIdx.x; bin < bins_; bin += kWholeSmThreads)
      shared_.earlier[bin] = shared_.later[bin] = shared_.marks[bin] = shared_.lower[bin] = 0;
    __syncthreads();
    count_choice(own_token, first_expert);
    for (int first = stride; first < shape_.tokens; first += stride * kLoadsInFlight) {
      int experts[kLoadsInFlight];
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i)
        experts[i] = block_.expert_of(first + i * stride + own_token, slot);
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i) count_choice(first + i * stride + own_token, experts[i]);
    }
    __syncthreads();
  }

  __device__ void count_choice(int token, int expert) const {
    int* counts = token < block_.share.tokens.begin ? shared_.earlier : shared_.later;
    if (expert >= 0) atomicAdd(counts + expert, 1);
    if (shape_.by_expert()) return;
    const int rank = expert < 0 ? -1 : block_.work.local_experts.into(expert);
    const uint32_t siblings = __match_any_sync(kWholeWarp, rank < 0 ? -1 : token * kMaxRanks + rank);
    if (rank >= 0 && lowest_lane(siblings) == lane_index()) atomicAdd(counts + shape_.experts + rank, 1);
  }

  __device__ void start_next_tile() const {
    __syncthreads();
    for (int bin = threadIdx.x; bin < bins_; bin += kWholeSmThreads) {
      shared_.earlier[bin] += __popc(shared_.marks[bin]);
      shared_.marks[bin] = 0;
    }
    __syncthreads();
  }

  __device__ void take_count(int source, int bin, int count) const {
    if (source < shape_.rank) atomicAdd(shared_.lower + bin, count);
    const int local = bin - shape_.rank * shape_.local_experts;
    if (local >= 0 && local < shape_.local_experts)
      shared_.arriving[source * shape_.local_experts + local] = count;
    if (keeps_the_books() && !shape_.by_expert() && bin == shape_.experts + shape_.rank)
      block_.own<int>(block_.tensors.rank_counts)[source] = count;
  }

  const ExchangeBlock& block_;
  const ExpertShape& shape_;
  Shared& shared_;
  int bins_;
  uint32_t dispatches_;
};

}  // namespace ringside::kernels
