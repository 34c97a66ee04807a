// Combine across hosts. A row is summed on its way home, so that one crosses each link.
//
// 1. In the expert-major layout, a rank sums the rows of each arrival that chose several of its experts.
// 2. After the entry barrier, a relay sums the rows that its host's ranks hold for each of its entries, into
// the
//    parcel that goes back. No kernel ends before the exit barrier, by which time no peer still reads its
//    rows.
// 3. Once the parcels have arrived, a token's home sums the hosts' rows.
#include "kernels/expert/sum.cuh"
#include "kernels/relay/relay.cuh"

namespace ringside::kernels {
namespace {

__device__ int entries_from(const RelayBlock& block, int host) {
  const int* counts = block.own<int>(block.parcel_from(host, block.workspace.dispatched));
  return counts[block.shape.host_experts() + block.shape.host_ranks];
}

__device__ Terms terms_in_host(const RelayBlock& block, int host, int entry) {
  const RelayShape& shape = block.shape;
  const int route = block.slot_value<int>(block.workspace.routes, host * shape.capacity + entry);
  const RelayedSlot slot = block.relayed_slot(
      block.own(block.parcel_from(host, block.workspace.dispatched) + block.work.parcel.entry(entry)));
  const Choice choice = choice_of(slot.expert, block.work.local_experts);
  const bool is_partial = shape.by_expert() && __popc(choice.siblings) > 1;
  const size_t rows = is_partial ? block.workspace.partials : block.tensors.results;
  return {__ballot_sync(kWholeWarp, choice.first_for_rank()),
          block.on(greater(choice.rank, 0), rows + route * shape.bf16_row_bytes()),
          shape.by_expert() && !is_partial ? slot.weight : 1};
}

}  // namespace

__global__ void __launch_bounds__(kWholeSmThreads, 1)
    sum_in_rank(const __grid_constant__ Channel channel, const __grid_constant__ RelayWork work) {
  const RelayBlock block(channel, work);
  if (block.must_stop()) return;
  const RelayWorkspace& at = work.workspace;
  const size_t row_bytes = work.shape.bf16_row_bytes();
  block.for_each_chunk(*block.own<int>(at.arrivals), kCombineChunkChannels, [&](int arrival, int chunk) {
    const Terms terms{
        block.own<uint32_t>(at.slot_masks)[arrival],
        block.own(work.tensors.results + block.slot_value<int>(at.slot_rows, arrival) * row_bytes),
        block.slot_value<float>(at.slot_weights, arrival)};
    if (__popc(terms.lanes) > 1)
      sum_chunk(work.shape, terms, chunk, block.own(at.partials + arrival * row_bytes), Reuse::Again);
  });
}

__global__ void __launch_bounds__(kWholeSmThreads, 1)
    sum_in_host(const __grid_constant__ Channel channel, const __grid_constant__ RelayWork work) {
  const Call call(channel);
  const RelayBlock block(channel, work);
  if (block.must_stop()) return;
  call.arrive(Stage::Entry);
  const Parcels& parcels = work.workspace.returned;
  const size_t row_bytes = work.shape.bf16_row_bytes();
  if (const int host = threadIdx.x; blockIdx.x == 0 && host < work.hosts)
    block.own<uint64_t>(parcels.lengths)[host] = entries_from(block, host) * row_bytes;
  call.wait(Stage::Entry);
  block.for_each_chunk(work.hosts * work.shape.capacity, kCombineChunkChannels, [&](int row, int chunk) {
    const int host = row / work.shape.capacity;
    const int entry = row - host * work.shape.capacity;
    if (entry >= entries_from(block, host)) return;
    sum_chunk(work.shape, terms_in_host(block, host, entry), chunk,
              block.own(block.parcel_to(host, parcels) + entry * row_bytes), Reuse::Again);
  });
  call.finish_reading(Stage::Exit);
  call.wait(Stage::Exit);
  call.end();
}

__global__ void __launch_bounds__(kWholeSmThreads, 1)
    sum_from_hosts(const __grid_constant__ Channel channel, const __grid_constant__ RelayWork work) {
  const RelayBlock block(channel, work);
  const size_t row_bytes = work.shape.bf16_row_bytes();
  block.for_each_chunk(work.shape.tokens, kCombineChunkChannels, [&](int token, int chunk) {
    const int entry = block.position_of(token, kHostBin);
    const Choice by_host = choice_of(block.expert_of(token), work.host_experts);
    const Terms terms{__ballot_sync(kWholeWarp, by_host.first_for_rank()),
                      block.own(block.parcel_from(by_host.rank, work.workspace.returned) + entry * row_bytes),
                      1};
    sum_chunk(work.shape, terms, chunk, block.own(work.tensors.combined + token * row_bytes), Reuse::Never);
  });
}

void launch_sum_for_hosts(const Channel& channel, const Relay& relay, Stream stream) {
  if (relay.shape.by_expert()) launch_relay(sum_in_rank, channel, relay, stream);
  launch_relay(sum_in_host, channel, relay, stream);
}

void launch_sum_from_hosts(const Channel& channel, const Relay& relay, Stream stream) {
  launch_relay(sum_from_hosts, channel, relay, stream);
}

}  // namespace ringside::kernels
