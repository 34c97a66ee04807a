// The first half of dispatch: it gives every choice its final row, before any token moves.
//
// Every block counts all this rank's choices for itself, which spares a barrier across the grid. The totals
// go to every rank in words that also hold half the epoch, so they need no flag; half is enough, since every
// dispatch rewrites them all. A choice's row is then the count of those from lower ranks, plus the count of
// those from earlier tokens. Blocks that share a token write the same values for it.
#pragma once

#include "kernels/expert/block.cuh"

namespace ringside::kernels {

class RowPlanner {
 public:
  struct Shared {
    int cursors[kMaxExperts + kMaxRanks];  // for each bin, the rows ahead of the next token
    int scratch[kMaxExperts + kMaxRanks];  // the rest of the counts; then a bit for each token of a tile
    int arriving[kMaxExperts];             // [source][local expert]
  };

  __device__ RowPlanner(const ExchangeBlock& block, const Call& call, Shared& shared)
      : block_(block),
        shape_(block.shape),
        call_(call),
        shared_(shared),
        bins_(block.work.bin_groups.value() * kBinsPerLoad) {}

  __device__ void plan() const {
    count_choices();
    send_counts();
#pragma unroll 1
    for (int first = block_.share.tokens.begin; first < block_.share.tokens.end; first += kWarps)
      place_tile(first);
  }

  // One block writes how many rows arrive here, and from where.
  __device__ void write_counts() const {
    const int local = kWholeSmThreads - 1 - threadIdx.x;  // the last warps are the least busy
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

 private:
  __device__ static bool keeps_the_books() { return blockIdx.x == gridDim.x - 1; }

  __device__ uint32_t* counts_on(int rank) const {
    return block_.on<uint32_t>(rank, block_.workspace.counts) + call_.parity() * shape_.ranks * bins_;
  }

  // A token takes a power of two of lanes, so that a warp counts several at once.
  __device__ void count_choices() const {
    constexpr int kLoadsInFlight = 4;
    const int slot_bits = 32 - __clz(shape_.top_k - 1);
    const int slot = threadIdx.x & ((1 << slot_bits) - 1);
    const int own_token = threadIdx.x >> slot_bits;
    const int stride = kWholeSmThreads >> slot_bits;
    const int first_expert = block_.expert_of(own_token, slot);
    for (int bin = threadIdx.x; bin < bins_; bin += kWholeSmThreads)
      shared_.cursors[bin] = shared_.scratch[bin] = 0;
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
    int* counts = token < block_.share.tokens.begin ? shared_.cursors : shared_.scratch;
    if (expert >= 0) atomicAdd(counts + expert, 1);
    if (shape_.by_expert()) return;
    const int rank = block_.rank_of(expert);
    const uint32_t siblings = __match_any_sync(kWholeWarp, rank < 0 ? -1 : token * kMaxRanks + rank);
    if (rank >= 0 && lowest_lane(siblings) == lane_index()) atomicAdd(counts + shape_.experts + rank, 1);
  }

  __device__ void send_counts() const {
#pragma unroll 1
    for (int bin = threadIdx.x; bin < bins_; bin += kWholeSmThreads) {
      const uint32_t word = call_.epoch() << 16 | (shared_.cursors[bin] + shared_.scratch[bin]);
#pragma unroll 1
      for (int rank = blockIdx.x; rank < shape_.ranks; rank += gridDim.x) {
        store_relaxed(counts_on(rank) + shape_.rank * bins_ + bin, word);
      }
      shared_.scratch[bin] = 0;
    }
    __syncthreads();
  }

  __device__ void receive_counts() const {
    const Divisor& groups = block_.work.bin_groups;
#pragma unroll 1
    for (int index = threadIdx.x; index < shape_.ranks * groups.value(); index += kWholeSmThreads) {
      const int source = groups.into(index);
      const uint32_t tag = call_.epoch() << 16;
      Deadline deadline;
      uint4 words;
      do {
        words = load_relaxed(reinterpret_cast<const uint4*>(counts_on(shape_.rank)) + index);
      } while (((words.x ^ tag) | (words.y ^ tag) | (words.z ^ tag) | (words.w ^ tag)) >> 16 != 0 &&
               !deadline.passed(block_.channel, source));
      int bin = (index - source * groups.value()) * kBinsPerLoad;
      const uint32_t each[kBinsPerLoad] = {words.x, words.y, words.z, words.w};
#pragma unroll
      for (const uint32_t word : each) take_count(source, bin++, word & 0xffff);
    }
  }

  __device__ void take_count(int source, int bin, int count) const {
    if (source < shape_.rank && shape_.layout != ExpertLayout::RankMajor)
      atomicAdd(shared_.cursors + bin, count);
    if (!keeps_the_books()) return;
    const int local = bin - shape_.rank * shape_.local_experts;
    if (local >= 0 && local < shape_.local_experts)
      shared_.arriving[source * shape_.local_experts + local] = count;
    if (bin == shape_.experts + shape_.rank) block_.own<int>(block_.tensors.rank_counts)[source] = count;
  }

  // The last warps each place a token, since the first are the ones that wait for counts.
  __device__ static int place_in_tile() { return kWarps - 1 - warp_index(); }

  __device__ void place_tile(int first) const {
    const int token = first + place_in_tile();
    const bool present = token < block_.share.tokens.end;
    Choice choice{-1, -1, 0};
    float weight = 0;
    if (present) {
      weight = block_.slot_value<float>(block_.tensors.weights, token);
      choice = block_.choice(token);
    }
    const int bin = shape_.by_expert() ? choice.expert : shape_.experts + choice.rank;
    const bool has_row = shape_.by_expert() ? choice.valid() : choice.first_for_rank();
    if (has_row) atomicOr(shared_.scratch + bin, 1 << place_in_tile());
    if (first == block_.share.tokens.begin) receive_counts();
    __syncthreads();
    if (present) {
      const int local = choice.expert - choice.rank * shape_.local_experts;
      int row = 0;
      if (has_row) {
        row = shared_.cursors[bin] + __popc(shared_.scratch[bin] & ((1U << place_in_tile()) - 1));
        if (shape_.by_expert()) row += local * shape_.rows_per_expert();
        if (shape_.layout == ExpertLayout::RankMajor) row += shape_.rank * shape_.capacity;
        block_.own<int>(block_.workspace.routes)[token * shape_.top_k + lane_index()] = row;
        block_.on<int>(choice.rank, block_.tensors.sources)[row] = token;
      }
      shape_.by_expert() ? describe_slots(token, choice, row, weight)
                         : describe_rows(choice, local, row, weight);
    }
    __syncthreads();
    if (first + kWarps >= block_.share.tokens.end) return;
    for (int each = threadIdx.x; each < bins_; each += kWholeSmThreads) {
      shared_.cursors[each] += __popc(shared_.scratch[each]);
      shared_.scratch[each] = 0;
    }
    __syncthreads();
  }

  // Tells every rank which of the token's slots are its own, and their rows and weights.
  __device__ void describe_slots(int token, const Choice& choice, int row, float weight) const {
    const int arrival = shape_.rank * shape_.capacity + token;
    if (choice.valid()) {
      block_.on<int>(choice.rank, block_.workspace.slot_rows)[arrival * shape_.top_k + lane_index()] = row;
      block_.on<float>(choice.rank, block_.workspace.slot_weights)[arrival * shape_.top_k + lane_index()] =
          weight;
    }
#pragma unroll 1
    for (int rank = 0; rank < shape_.ranks; ++rank) {
      const uint32_t slots = __ballot_sync(kWholeWarp, choice.rank == rank);
      if (lane_index() == 0) block_.on<uint32_t>(rank, block_.workspace.slot_masks)[arrival] = slots;
    }
  }

  // Writes the ids and weights that go with each of the token's rows.
  __device__ void describe_rows(const Choice& choice, int local, int row, float weight) const {
    for (uint32_t left = __ballot_sync(kWholeWarp, choice.first_for_rank()); left != 0; left &= left - 1) {
      const int rank = __shfl_sync(kWholeWarp, choice.rank, lowest_lane(left));
      const size_t index =
          size_t{1} * __shfl_sync(kWholeWarp, row, lowest_lane(left)) * shape_.top_k + lane_index();
      if (lane_index() >= shape_.top_k) continue;
      write_row_id(shape_, block_.on(rank, block_.tensors.row_ids), index, choice.rank == rank ? local : -1);
      block_.on<float>(rank, block_.tensors.row_weights)[index] = choice.rank == rank ? weight : 0;
    }
  }

  const ExchangeBlock& block_;
  const ExpertShape& shape_;
  const Call& call_;
  Shared& shared_;
  int bins_;
};

}  // namespace ringside::kernels
