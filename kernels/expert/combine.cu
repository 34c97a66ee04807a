// Combine, in every layout. A token's home rank pulls its rows and sums them.
//
// 1. With rank_local_reduce, a rank first sums the rows of each peer's token that chose several of its
//    experts, into its own workspace. A lone row stays where the expert left it. Either way one row crosses
//    for each token and rank; with direct_send every expert's row does.
// 2. The block tells the same block of every peer that its rows are ready, and waits to hear the same.
// 3. It reads each token's rows from the ranks that hold them, and writes their weighted sum.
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
    sum_chunk(shape, terms, unit - token * chunks,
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
