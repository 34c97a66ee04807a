// Combine, in every layout. A token's home rank pulls its rows and sums them.
//
// 1. With rank_local_reduce, a rank first sums the rows of each peer's token that chose several of its
//    experts, into its own workspace. A lone row stays where the expert left it. Either way one row crosses
//    for each token and rank; with direct_send every expert's row does.
// 2. The block publishes those sums to the same block of every peer.
// 3. It reads each token's rows from the ranks that hold them, and writes their weighted sum. The experts'
//    own rows need only the entry barrier, so it starts on them while the flags of step 2 are on their way.
// 4. No kernel ends before the exit barrier, by which time no peer still reads its rows or its workspace.
#include "kernels/expert/block.cuh"
#include "kernels/expert/sum.cuh"

namespace ringside::kernels {
namespace {

// Lists those of the peers' tokens that chose several experts here, with a thread for each token and peer.
__device__ void find_repeated_arrivals(const ExchangeBlock& block, int first_token, int rank_bits,
                                       Arrivals& arrivals) {
  const ExpertShape& shape = block.shape;
  const int source = threadIdx.x & ((1 << rank_bits) - 1);
  const int token = first_token + (threadIdx.x >> rank_bits);
  uint32_t slots = 0;
  if (token < block.share.tokens.end && source < shape.ranks && source != shape.rank) {
    const int number = source * shape.capacity + token;
    slots = block.own<uint32_t>(block.workspace.slot_masks)[number];
    prefetch_to_l1(block.own<int>(block.workspace.slot_rows) + number * shape.top_k);
    prefetch_to_l1(block.own<float>(block.workspace.slot_weights) + number * shape.top_k);
  }
  if (threadIdx.x == 0) arrivals.count = 0;
  __syncthreads();
  if (__popc(slots) > 1) arrivals.add(source, token, slots);
  __syncthreads();
}

__device__ void reduce_repeated_arrivals(const ExchangeBlock& block) {
  __shared__ Arrivals arrivals;
  const size_t row_bytes = block.shape.bf16_row_bytes();
  const int rank_bits = bits_to_count(block.shape.ranks);
  const Range<int> tokens = block.share.tokens;
  for (int first = tokens.begin; first < tokens.end; first += kWholeSmThreads >> rank_bits) {
    if (first != tokens.begin) __syncthreads();
    find_repeated_arrivals(block, first, rank_bits, arrivals);
    arrivals.for_each_unit(block, [&](const Arrivals::Arrival& arrival, int chunk) {
      const int number = arrival.source * block.shape.capacity + arrival.token;
      const int row = block.slot_value<int>(block.workspace.slot_rows, number);
      const Terms terms{arrival.slots, block.own(block.tensors.results + row * row_bytes),
                        block.slot_value<float>(block.workspace.slot_weights, number)};
      sum_chunk(block.shape, terms, chunk, block.own(block.workspace.partials + number * row_bytes),
                Reuse::Again);
    });
  }
}

__device__ bool sums_in_ranks(const ExpertShape& shape) {
  return shape.by_expert() && !shape.sends_every_row() && shape.ranks > 1;
}

// The terms of one of this rank's tokens.
struct TokenTerms : Terms {
  uint32_t partials;  // further lanes, which hold a peer's sum
};

__device__ TokenTerms terms_of(const ExchangeBlock& block, int token) {
  const ExpertShape& shape = block.shape;
  const int row = block.slot_value<int>(block.workspace.routes, token);
  const float weight = block.slot_value<float>(block.tensors.weights, token);
  const Choice choice = block.choice(token);
  const bool is_partial = sums_in_ranks(shape) && choice.rank != shape.rank && __popc(choice.siblings) > 1;
  const bool weighed_here = shape.by_expert() && !is_partial;
  const size_t offset =
      is_partial ? block.workspace.partials + (shape.rank * shape.capacity + token) * shape.bf16_row_bytes()
                 : block.tensors.results + row * shape.bf16_row_bytes();
  const uint32_t lanes = __ballot_sync(kWholeWarp, weighed_here ? choice.valid() : choice.first_for_rank());
  const uint32_t partials = lanes & __ballot_sync(kWholeWarp, is_partial);
  return {{lanes & ~partials, block.on(greater(choice.rank, 0), offset), weighed_here ? weight : 1},
          partials};
}

// A warp's units, which are consecutive among the block's so that it seldom needs another token's terms.
__device__ Range<int> units_of_warp(const ExchangeBlock& block) {
  const BlockShare& share = block.share;
  const int first = share.own_from(share.units.begin);
  const int count = block.work.crew.into(share.units.end - first + share.crew - 1);
  const Range<int> turns = share_of(count, kWarps, kWarps - 1 - warp_index());
  return {first + turns.begin * share.crew,
          lesser(first + turns.end * share.crew, block.shape.tokens * block.work.chunks.value())};
}

}  // namespace

__global__ void __launch_bounds__(kWholeSmThreads, 1)
    combine(const __grid_constant__ Channel channel, const __grid_constant__ ExchangeWork work) {
  const Call call(channel);
  const ExchangeBlock block(channel, work);
  const ExpertShape& shape = work.shape;
  call.arrive(Stage::Entry);
  if (sums_in_ranks(shape)) {
    if (const int token = block.share.tokens.begin + threadIdx.x; token < block.share.tokens.end) {
      prefetch_to_l1(block.own<int>(block.workspace.routes) + token * shape.top_k);
      prefetch_to_l1(block.own<float>(block.tensors.weights) + token * shape.top_k);
      prefetch_to_l1(block.own<int64_t>(block.tensors.ids) + token * shape.top_k);
    }
    reduce_repeated_arrivals(block);
  }

  const Range<int> units = units_of_warp(block);
  int token = work.chunks.into(units.begin);
  TokenTerms terms = units.begin < units.end ? terms_of(block, token) : TokenTerms{};
  call.wait(Stage::Entry);
  if (sums_in_ranks(shape)) call.publish(Stage::Middle);
  // Every warp takes the first turn, which has a barrier in it.
  for (int unit = units.begin; unit == units.begin || unit < units.end; unit += block.share.crew) {
    if (work.chunks.into(unit) != token) terms = terms_of(block, token = work.chunks.into(unit));
    ChunkSum sum(shape, unit - token * work.chunks.value());
    sum.add(terms);
    if (unit == units.begin && sums_in_ranks(shape)) call.wait(Stage::Middle);
    sum.add({terms.partials, terms.row, terms.weight});
    if (unit < units.end)
      sum.store(block.own(block.tensors.combined + token * shape.bf16_row_bytes()), Reuse::Never);
  }
  call.finish_reading(Stage::Exit);
  call.wait(Stage::Exit);
  call.end();
}

void launch_combine(const Channel& channel, const Exchange& exchange, Stream stream) {
  launch_exchange(combine, kCombineChunkChannels, channel, exchange, stream);
}

}  // namespace ringside::kernels
