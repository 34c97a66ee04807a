// Combine, in every layout. A token's home rank pulls its rows and sums them.
//
// 1. With rank_local_reduce, a rank first sums the rows of each peer's token that chose several of its
//    experts, into its own workspace. A lone row stays where the expert left it. Either way one row crosses
//    for each token and rank; with direct_send every expert's row does.
// 2. The block tells the same block of every peer that its rows are ready, and waits to hear the same.
// 3. It reads each token's rows from the ranks that hold them, and writes their weighted sum.
// 4. No kernel ends before the exit barrier, by which time no peer still reads its rows or its workspace.
#include "kernels/expert/block.cuh"

namespace ringside::kernels {
namespace {

constexpr int kVectorsPerLane = kCombineChunkChannels / kChannelsPerVector / kWarpThreads;
constexpr int kRowsInFlight = 2;  // more would not fit in 64 registers

// The rows of one sum: each of `lanes` holds one.
struct Terms {
  uint32_t lanes;
  const std::byte* row;
  float weight;
};

__device__ void sum_chunk(const ExchangeBlock& block, const Terms& terms, int chunk, std::byte* to_row,
                          Reuse reuse) {
  const int first = chunk * kVectorsPerLane * kWarpThreads + lane_index();
  const auto has = [&](int i) { return first + i * kWarpThreads < block.shape.vectors(); };
  VectorSum sums[kVectorsPerLane];
  for (uint32_t left = terms.lanes; left != 0;) {
    Bf16Pairs loaded[kRowsInFlight][kVectorsPerLane] = {};
    uint32_t to_load = left;
#pragma unroll
    for (int r = 0; r < kRowsInFlight; ++r, to_load &= to_load - 1) {
      const auto address =
          __shfl_sync(kWholeWarp, reinterpret_cast<uint64_t>(terms.row), lowest_lane(to_load));
#pragma unroll
      for (int i = 0; i < kVectorsPerLane; ++i) {
        if (to_load != 0 && has(i)) {
          loaded[r][i] = load_vector(reinterpret_cast<const Bf16Pairs*>(address) + first + i * kWarpThreads,
                                     Reuse::Never);
        }
      }
    }
#pragma unroll
    for (int r = 0; r < kRowsInFlight; ++r, left &= left - 1) {
      if (left == 0) break;
      const float weight = __shfl_sync(kWholeWarp, terms.weight, lowest_lane(left));
#pragma unroll
      for (int i = 0; i < kVectorsPerLane; ++i) sums[i].add(loaded[r][i], weight);
    }
  }
#pragma unroll
  for (int i = 0; i < kVectorsPerLane; ++i) {
    if (has(i))
      store_vector(reinterpret_cast<Bf16Pairs*>(to_row) + first + i * kWarpThreads, sums[i].rounded(), reuse);
  }
}

__device__ void reduce_repeated_arrivals(const ExchangeBlock& block) {
  const size_t row_bytes = block.shape.bf16_row_bytes();
  block.for_each_repeated_arrival([&](int arrival, uint32_t slots, int chunk) {
    const int row = block.slot_value<int>(block.workspace.slot_rows, arrival);
    const Terms terms{slots, block.own(block.tensors.results + row * row_bytes),
                      block.slot_value<float>(block.workspace.slot_weights, arrival)};
    sum_chunk(block, terms, chunk, block.own(block.workspace.partials + arrival * row_bytes), Reuse::Again);
  });
}

__device__ Terms terms_of(const ExchangeBlock& block, int token) {
  const ExpertShape& shape = block.shape;
  const int row = block.slot_value<int>(block.workspace.routes, token);
  const float weight = block.slot_value<float>(block.tensors.weights, token);
  const Choice choice = block.choice(token);
  const bool summed_here = shape.by_expert() && (shape.sends_every_row() || choice.rank == shape.rank ||
                                                 __popc(choice.siblings) == 1);
  const size_t offset =
      shape.by_expert() && !summed_here
          ? block.workspace.partials + (shape.rank * shape.capacity + token) * shape.bf16_row_bytes()
          : block.tensors.results + row * shape.bf16_row_bytes();
  return {__ballot_sync(kWholeWarp, summed_here ? choice.valid() : choice.first_for_rank()),
          block.on(greater(choice.rank, 0), offset), summed_here ? weight : 1};
}

}  // namespace

__global__ void __launch_bounds__(kWholeSmThreads, 1)
    combine(const __grid_constant__ Channel channel, const __grid_constant__ ExchangeWork work) {
  const Call call(channel);
  const ExchangeBlock block(channel, work);
  const ExpertShape& shape = work.shape;
  if (shape.by_expert() && !shape.sends_every_row() && shape.ranks > 1) {
    reduce_repeated_arrivals(block);
    call.publish(Stage::Entry);
  } else {
    call.arrive(Stage::Entry);
  }

  // A warp takes consecutive units, so it seldom needs another token's terms. It finds the first ones
  // before the wait.
  const int chunks = work.chunks.value();
  const int first = block.share.units.begin;
  const Range<int> mine = share_of(block.share.units.end - first, kWarps, kWarps - 1 - warp_index());
  int token = work.chunks.into(first + mine.begin);
  Terms terms = mine.begin < mine.end ? terms_of(block, token) : Terms{};
  call.wait(Stage::Entry);
  for (int unit = first + mine.begin; unit < lesser(first + mine.end, shape.tokens * chunks); ++unit) {
    if (unit == (token + 1) * chunks) terms = terms_of(block, ++token);
    sum_chunk(block, terms, unit - token * chunks,
              block.own(block.tensors.combined + token * shape.bf16_row_bytes()), Reuse::Never);
  }
  call.finish_reading(Stage::Exit);
  call.wait(Stage::Exit);
  call.end();
}

void launch_combine(const Channel& channel, const Exchange& exchange, Stream stream) {
  launch_exchange(combine, kCombineChunkChannels, channel, exchange, stream);
}

}  // namespace ringside::kernels
