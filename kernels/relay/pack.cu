// The first half of a dispatch across hosts: a parcel for each host. It touches only this rank's memory.
//
// 1. A warp takes one bin, which is an expert, a rank or a host, and numbers the tokens that chose it.
// 2. A warp takes one chunk of a token, and writes it to its entry in the parcel of each host that it chose.
#include "kernels/expert/chunk.cuh"
#include "kernels/relay/relay.cuh"

namespace ringside::kernels {
namespace {

struct Bin {
  BinLevel level;
  int first_expert;
  int experts;
  int count_index;  // among its parcel's counts
};

__device__ Bin bin_of(const RelayShape& shape, int number) {
  if (number < shape.experts) return {kExpertBin, number, 1, number % shape.host_experts()};
  number -= shape.experts;
  if (number < shape.ranks)
    return {kRankBin, number * shape.local_experts, shape.local_experts,
            shape.host_experts() + number % shape.host_ranks};
  number -= shape.ranks;
  return {kHostBin, number * shape.host_experts(), shape.host_experts(),
          shape.host_experts() + shape.host_ranks};
}

// Here a lane takes a token. Returns how many chose the bin.
__device__ int number_tokens(const RelayBlock& block, const Bin& bin) {
  const RelayShape& shape = block.shape;
  int count = 0;
  for (int first = 0; first < shape.tokens; first += kWarpThreads) {
    const int token = first + lane_index();
    const int64_t* ids = block.own<int64_t>(block.tensors.ids) + token * shape.top_k;
    uint32_t slots = 0;
#pragma unroll 8
    for (int slot = 0; slot < (token < shape.tokens ? shape.top_k : 0); ++slot) {
      const int within = static_cast<int>(ids[slot]) - bin.first_expert;
      if (within >= 0 && within < bin.experts) slots |= 1U << slot;
    }
    const uint32_t choosers = __ballot_sync(kWholeWarp, slots != 0);
    int* positions =
        block.own<int>(block.workspace.positions) + (bin.level * shape.capacity + token) * shape.top_k;
    for (; slots != 0; slots &= slots - 1)
      positions[lowest_lane(slots)] = count + __popc(choosers & ((1U << lane_index()) - 1));
    count += __popc(choosers);
  }
  return count;
}

// `by_host` has the lane's host in place of its rank, and `entry` is the token's entry in that host's parcel.
__device__ void describe_token(const RelayBlock& block, int token, const Choice& by_host, size_t parcel,
                               int entry) {
  const RelayShape& shape = block.shape;
  const DispatchParcel& layout = block.work.parcel;
  const Choice by_rank = choice_of(by_host.expert, block.work.local_experts);
  if (by_rank.first_for_rank()) {
    const int place = by_rank.rank - by_host.rank * shape.host_ranks;
    block.own<uint16_t>(parcel + layout.lists)[place * shape.capacity + block.position_of(token, kRankBin)] =
        entry;
  }
  const RelayedSlot own{static_cast<int16_t>(by_host.expert - by_host.rank * shape.host_experts()),
                        static_cast<uint16_t>(block.position_of(token, kExpertBin)),
                        block.slot_value<float>(block.tensors.weights, token)};
  for (uint32_t left = __ballot_sync(kWholeWarp, by_host.first_for_rank()); left != 0; left &= left - 1) {
    std::byte* to = pointer_of_lane(block.own(parcel + layout.entry(entry)), lowest_lane(left));
    const bool goes_there = by_host.rank == __shfl_sync(kWholeWarp, by_host.rank, lowest_lane(left));
    if (lane_index() < shape.top_k)
      reinterpret_cast<RelayedSlot*>(to)[lane_index()] = goes_there ? own : RelayedSlot{.expert = -1};
    if (lane_index() == 0) *reinterpret_cast<int32_t*>(to + layout.entry_token) = token;
  }
}

}  // namespace

__global__ void __launch_bounds__(kWholeSmThreads, 1)
    number_choices(const __grid_constant__ Channel channel, const __grid_constant__ RelayWork work) {
  const RelayBlock block(channel, work);
  const Parcels& parcels = work.workspace.dispatched;
  block.for_each(work.shape.experts + work.shape.ranks + work.hosts, [&](int number) {
    const Bin bin = bin_of(work.shape, number);
    const int count = number_tokens(block, bin);
    if (lane_index() != 0) return;
    const int host = work.host_experts.into(bin.first_expert);
    block.own<int32_t>(block.parcel_to(host, parcels))[bin.count_index] = count;
    if (bin.level == kHostBin) block.own<uint64_t>(parcels.lengths)[host] = work.parcel.entry(count);
  });
}

template <DispatchType kType>
__global__ void __launch_bounds__(kWholeSmThreads, 1)
    pack_for_hosts(const __grid_constant__ Channel channel, const __grid_constant__ RelayWork work) {
  const RelayBlock block(channel, work);
  block.for_each_chunk(work.shape.tokens, kDispatchChunkChannels, [&](int token, int chunk_index) {
    const int entry = block.position_of(token, kHostBin);
    Chunk<kType> chunk(work.shape, chunk_index);
    chunk.load_token(block.own(work.tensors.tokens + token * work.shape.bf16_row_bytes()));
    const Choice by_host = choice_of(block.expert_of(token), work.host_experts);
    const size_t parcel = block.parcel_to(by_host.rank, work.workspace.dispatched);
    chunk.store_staged(__ballot_sync(kWholeWarp, by_host.first_for_rank()),
                       block.own(parcel + work.parcel.entry(entry) + work.parcel.entry_row));
    if (chunk_index == 0) describe_token(block, token, by_host, parcel, entry);
  });
}

void launch_pack_for_hosts(const Channel& channel, const Relay& relay, Stream stream) {
  launch_relay(number_choices, channel, relay, stream);
  launch_relay(relay.shape.fp8() ? pack_for_hosts<DispatchType::Fp8E4m3> : pack_for_hosts<DispatchType::Bf16>,
               channel, relay, stream);
}

}  // namespace ringside::kernels
