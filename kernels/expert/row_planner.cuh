// The first half of dispatch: it gives every choice its final row, before any token moves.
//
// Every block counts all this rank's choices for itself, which spares a barrier across the grid. The totals
// go to every rank as tagged words. A choice's row is then the count of those from lower ranks, plus the
// count of those from earlier tokens. Blocks that share a token write the same values for it.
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
      : block_(block), shape_(block.shape), call_(call), shared_(shared), bins_(bins_of(block.shape)) {}

  __device__ void plan() const {
    count_choices();
    send_counts();
    receive_counts();
    for (int first = block_.share.tokens.begin; first < block_.share.tokens.end; first += kWarps)
      place_tile(first);
  }

  // One block writes how many rows arrive here, and from where.
  __device__ void write_counts() const {
    const int local = kWholeSmThreads - 1 - threadIdx.x;  // the last warps are the least busy
    if (!keeps_the_books() || local >= shape_.local_experts) return;
    int total = 0;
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

  __device__ uint64_t* counts_on(int rank) const {
    return block_.on<uint64_t>(rank, block_.workspace.counts) + call_.parity() * shape_.ranks * bins_;
  }

  // A token takes a power of two of lanes, so that a warp counts several at once.
  __device__ void count_choices() const {
    constexpr int kLoadsInFlight = 4;
    const int slot_bits = 32 - __clz(shape_.top_k - 1);
    const int slot = threadIdx.x & ((1 << slot_bits) - 1);
    const int own_token = threadIdx.x >> slot_bits;
    const int stride = kWholeSmThreads >> slot_bits;
    for (int bin = threadIdx.x; bin < bins_; bin += kWholeSmThreads)
      shared_.cursors[bin] = shared_.scratch[bin] = 0;
    for (int first = 0; first < shape_.tokens; first += stride * kLoadsInFlight) {
      int experts[kLoadsInFlight];
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i)
        experts[i] = block_.expert_of(first + i * stride + own_token, slot);
      if (first == 0) __syncthreads();
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i) {
        int* counts =
            first + i * stride + own_token < block_.share.tokens.begin ? shared_.cursors : shared_.scratch;
        if (experts[i] >= 0) atomicAdd(counts + experts[i], 1);
        if (shape_.by_expert()) continue;
        const int rank = block_.rank_of(experts[i]);
        const uint32_t siblings = __match_any_sync(kWholeWarp, rank < 0 ? -1 : own_token * kMaxRanks + rank);
        if (rank >= 0 && lowest_lane(siblings) == lane_index()) atomicAdd(counts + shape_.experts + rank, 1);
      }
    }
    __syncthreads();
  }

  __device__ void send_counts() const {
    for (int bin = threadIdx.x; bin < bins_; bin += kWholeSmThreads) {
      const uint64_t word = tagged(shared_.cursors[bin] + shared_.scratch[bin], call_.epoch());
      for (int rank = blockIdx.x; rank < shape_.ranks; rank += gridDim.x) {
        store_relaxed(counts_on(rank) + shape_.rank * bins_ + bin, word);
      }
      shared_.scratch[bin] = 0;
    }
    __syncthreads();
  }

  __device__ void receive_counts() const {
    for (int index = threadIdx.x; index < shape_.ranks * bins_; index += kWholeSmThreads) {
      const int source = index / bins_;
      const int bin = index - source * bins_;
      Deadline deadline;
      uint64_t word;
      do {
        word = load_relaxed(counts_on(shape_.rank) + index);
      } while (!has_tag(word, call_.epoch()) && !deadline.passed(block_.channel, source));
      const auto count = static_cast<int>(word);
      if (source < shape_.rank && shape_.layout != ExpertLayout::RankMajor)
        atomicAdd(shared_.cursors + bin, count);
      const int local = bin - shape_.rank * shape_.local_experts;
      if (local >= 0 && local < shape_.local_experts)
        shared_.arriving[source * shape_.local_experts + local] = count;
      if (bin == shape_.experts + shape_.rank && keeps_the_books()) {
        block_.own<int>(block_.tensors.rank_counts)[source] = count;
      }
    }
  }

  // Warp w places token first + w.
  __device__ void place_tile(int first) const {
    const int token = first + warp_index();
    const bool present = token < block_.share.tokens.end;
    const Choice choice = block_.choice(present ? token : shape_.capacity);
    const float weight = choice.valid() ? block_.slot_value<float>(block_.tensors.weights, token) : 0;
    const int local = choice.expert - choice.rank * shape_.local_experts;
    const int bin = shape_.by_expert() ? choice.expert : shape_.experts + choice.rank;
    const bool has_row = shape_.by_expert() ? choice.valid() : choice.first_for_rank();
    if (has_row) atomicOr(shared_.scratch + bin, 1 << warp_index());
    __syncthreads();
    int row = 0;
    if (has_row) {
      row = shared_.cursors[bin] + __popc(shared_.scratch[bin] & ((1U << warp_index()) - 1));
      if (shape_.by_expert()) row += local * shape_.rows_per_expert();
      if (shape_.layout == ExpertLayout::RankMajor) row += shape_.rank * shape_.capacity;
      block_.own<int>(block_.workspace.routes)[token * shape_.top_k + lane_index()] = row;
      block_.on<int>(choice.rank, block_.tensors.sources)[row] = token;
    }
    if (present) {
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
