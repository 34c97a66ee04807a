// Dispatch in the layouts that have one row for each token and rank. A token's home writes its rows.
//
// 1. The ranks exchange their counts (row_counter.cuh). A rank whose counts have arrived has begun this call,
// so
//    its outputs may be written.
// 2. A token goes once to each rank that it chose, straight into its final row, with its ids and weights.
// 3. The block publishes those rows to the same block of every peer, and waits to hear the same.
#include "kernels/expert/chunk.cuh"
#include "kernels/expert/row_counter.cuh"

namespace ringside::kernels {
namespace {

// Writes where the token goes, and the source, ids and weights of each of its rows.
__device__ void describe_rows(const ExchangeBlock& block, int token, const Choice& choice, int row) {
  const ExpertShape& shape = block.shape;
  const float weight = block.slot_value<float>(block.tensors.weights, token);
  if (choice.first_for_rank()) {
    block.own<int>(block.workspace.routes)[token * shape.top_k + lane_index()] = row;
    block.on<int>(choice.rank, block.tensors.sources)[row] = token;
  }
  const int local = choice.expert - choice.rank * shape.local_experts;
  for (uint32_t left = __ballot_sync(kWholeWarp, choice.first_for_rank()); left != 0; left &= left - 1) {
    const int rank = __shfl_sync(kWholeWarp, choice.rank, lowest_lane(left));
    const size_t index =
        size_t{1} * __shfl_sync(kWholeWarp, row, lowest_lane(left)) * shape.top_k + lane_index();
    if (lane_index() >= shape.top_k) continue;
    write_row_id(shape, block.on(rank, block.tensors.row_ids), index, choice.rank == rank ? local : -1);
    block.on<float>(rank, block.tensors.row_weights)[index] = choice.rank == rank ? weight : 0;
  }
}

__device__ void plan_rows(const ExchangeBlock& block, const RowCounter& counter) {
  const ExpertShape& shape = block.shape;
  const auto meanwhile = [&] {
    if (const int token = block.share.tokens.begin + warp_index(); token < block.share.tokens.end)
      prefetch_to_l1(block.own<float>(block.tensors.weights) + token * shape.top_k);
    counter.receive_counts();
  };
  counter.number_choices(meanwhile, [&](int token, const Choice& choice, int position) {
    const bool packed = shape.layout == ExpertLayout::Flat && choice.valid();
    const int first_row =
        packed ? counter.rows_before_own(counter.bin_of(choice)) : shape.rank * shape.capacity;
    describe_rows(block, token, choice, first_row + position);
  });
  __syncthreads();
}

template <DispatchType kType>
__device__ void send_tokens(const ExchangeBlock& block) {
  const ExpertShape& shape = block.shape;
  const int end = lesser(block.share.units.end, shape.tokens * block.work.chunks.value());
  // Warp 0 comes last, since it is the one that waits out the fence.
  for (int unit = block.share.units.begin + (warp_index() + kWarps - 1) % kWarps; unit < end;
       unit += kWarps) {
    const int token = block.work.chunks.into(unit);
    const int row = block.slot_value<int>(block.workspace.routes, token);
    Chunk<kType> chunk(shape, unit - token * block.work.chunks.value());
    chunk.load_token(block.own(block.tensors.tokens + token * shape.bf16_row_bytes()));
    const Choice choice = block.choice(token);
    chunk.store_rows(__ballot_sync(kWholeWarp, choice.first_for_rank()),
                     place_of_row(block.on(greater(choice.rank, 0), 0), shape, block.tensors, row));
  }
}

}  // namespace

template <DispatchType kType>
__global__ void __launch_bounds__(kWholeSmThreads, 1)
    dispatch_by_rank(const __grid_constant__ Channel channel, const __grid_constant__ ExchangeWork work) {
  __shared__ RowCounter::Shared shared;
  const Call call(channel);
  const ExchangeBlock block(channel, work);
  const RowCounter counter(block, shared);
  block.prefetch_tokens();
  counter.send_counts();
  plan_rows(block, counter);
  send_tokens<kType>(block);
  call.publish(Stage::Exit);
  counter.write_counts();
  call.wait(Stage::Exit);
  counter.end();
  call.end();
}

void launch_dispatch_by_rank(const Channel& channel, const Exchange& exchange, Stream stream) {
  launch_exchange(
      exchange.shape.fp8() ? dispatch_by_rank<DispatchType::Fp8E4m3> : dispatch_by_rank<DispatchType::Bf16>,
      kDispatchChunkChannels, channel, exchange, stream);
}

}  // namespace ringside::kernels
