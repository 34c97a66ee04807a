// The second half of a dispatch across hosts: each rank fetches its tokens from the relays of its host.
//
// 1. After the entry barrier, every relay's parcels have arrived.
// 2. Every block reads each source's counts for this rank, and sums those of the sources before it.
// 3. A warp fetches one chunk of an arrival, once, and writes it to all its rows here. The warp that has the
//    first chunk also describes those rows, and tells the relay where combine will find their results.
// 4. No kernel ends before the exit barrier, by which time no peer still reads its parcels.
#include "kernels/expert/chunk.cuh"
#include "kernels/relay/relay.cuh"

namespace ringside::kernels {
namespace {

// For each of this rank's experts, and then for the rank as a whole, where each source's rows start.
class Starts {
 public:
  struct Shared {
    int table[2 * kMaxExperts];  // [column][source]. There are no more ranks than experts
    int arrivals;
  };

  // Every thread of the block makes it together.
  __device__ Starts(const RelayBlock& block, Shared& shared)
      : block_(block), shape_(block.shape), shared_(shared) {
    const int columns = shape_.local_experts + 1;
    for (int index = threadIdx.x; index < columns * shape_.ranks; index += kWholeSmThreads)
      at(index % columns, index / columns) = read_count(index % columns, index / columns);
    __syncthreads();
    for (int column = warp_index(); column < columns; column += kWarps) sum_column(column);
    __syncthreads();
  }

  __device__ int arrivals() const { return shared_.arrivals; }
  __device__ int first_row(int local_expert, int source) const { return at(local_expert, source); }
  __device__ int first_arrival(int source) const { return at(shape_.local_experts, source); }

  __device__ int source_of(int arrival) const {
    int source = 0;
    for (int step = 1 << bits_to_count(shape_.ranks) >> 1; step > 0; step /= 2) {
      if (source + step < shape_.ranks && first_arrival(source + step) <= arrival) source += step;
    }
    return source;
  }

 private:
  __device__ int& at(int column, int source) const { return shared_.table[column * shape_.ranks + source]; }

  __device__ int read_count(int column, int source) const {
    const int place = block_.channel.rank;
    const int index =
        column < shape_.local_experts ? place * shape_.local_experts + column : shape_.host_experts() + place;
    const size_t parcel = block_.parcel_from(source / shape_.host_ranks, block_.workspace.dispatched);
    return load_data(block_.on<int>(source % shape_.host_ranks, parcel) + index);
  }

  // Turns counts into starts. Block 0 also writes them to the caller's tensors.
  __device__ void sum_column(int column) const {
    const bool of_expert = column < shape_.local_experts;
    int total = 0;
    for (int first = 0; first < shape_.ranks; first += kWarpThreads) {
      const int source = first + lane_index();
      const int count = source < shape_.ranks ? at(column, source) : 0;
      int so_far = count;
      for (int step = 1; step < kWarpThreads; step *= 2) {
        const int lower = __shfl_up_sync(kWholeWarp, so_far, step);
        if (lane_index() >= step) so_far += lower;
      }
      const int start = total + so_far - count;
      total += __shfl_sync(kWholeWarp, so_far, kWarpThreads - 1);
      if (source >= shape_.ranks) continue;
      at(column, source) = start;
      if (blockIdx.x == 0 && of_expert && shape_.by_expert())
        block_.own<int2>(block_.tensors.segments)[column * shape_.ranks + source] = {count, start};
      if (blockIdx.x == 0 && !of_expert && !shape_.by_expert())
        block_.own<int>(block_.tensors.rank_counts)[source] = count;
    }
    if (lane_index() != 0) return;
    if (!of_expert) shared_.arrivals = total;
    if (blockIdx.x != 0) return;
    (of_expert ? block_.own<int>(block_.tensors.expert_counts)[column]
               : *block_.own<int>(block_.workspace.arrivals)) = total;
  }

  const RelayBlock& block_;
  const RelayShape& shape_;
  Shared& shared_;
};

// A token that has come to this rank, and this lane's slot of it.
class Arrival {
 public:
  __device__ Arrival(const RelayBlock& block, const Starts& starts, int number)
      : block_(block), shape_(block.shape), number_(number) {
    const int source = starts.source_of(number);
    const int host = source / shape_.host_ranks;
    const int from_source = number - starts.first_arrival(source);
    relay_ = source - host * shape_.host_ranks;
    const std::byte* parcel = block.on(relay_, block.parcel_from(host, block.workspace.dispatched));
    const auto* list = reinterpret_cast<const uint16_t*>(parcel + block.work.parcel.lists);
    const int entry = load_data(list + block.channel.rank * shape_.capacity + from_source);
    entry_ = parcel + block.work.parcel.entry(entry);
    relayed_number_ = host * shape_.capacity + entry;

    const RelayedSlot slot = block.relayed_slot(entry_);
    const int local = slot.expert - block.channel.rank * shape_.local_experts;
    local_expert_ = local >= 0 && local < shape_.local_experts ? local : -1;
    weight_ = slot.weight;
    slots_ = __ballot_sync(kWholeWarp, comes_here());
    row_ = shape_.layout == ExpertLayout::Flat ? number : source * shape_.capacity + from_source;
    if (shape_.by_expert() && comes_here())
      row_ = local * shape_.rows_per_expert() + starts.first_row(local, source) + slot.position;
  }

  template <DispatchType kType>
  __device__ void copy(int chunk_index) const {
    Chunk<kType> chunk(shape_, chunk_index);
    chunk.load_staged(entry_ + block_.work.parcel.entry_row);
    chunk.store_rows(shape_.by_expert() ? slots_ : 1,
                     place_of_row(block_.own(0), shape_, block_.tensors, row_));
  }

  __device__ void describe() const {
    if (lane_index() >= shape_.top_k) return;
    if (comes_here()) {
      const bool is_summed_here = shape_.by_expert() && __popc(slots_) > 1;
      block_.on<int>(relay_, block_.workspace.routes)[relayed_number_ * shape_.top_k + lane_index()] =
          is_summed_here ? number_ : row_;
      block_.own<int>(block_.tensors.sources)[row_] =
          load_data(reinterpret_cast<const int*>(entry_ + block_.work.parcel.entry_token));
    }
    if (shape_.by_expert()) {
      const int index = number_ * shape_.top_k + lane_index();
      block_.own<int>(block_.workspace.slot_rows)[index] = row_;
      block_.own<float>(block_.workspace.slot_weights)[index] = weight_;
      if (lane_index() == 0) block_.own<uint32_t>(block_.workspace.slot_masks)[number_] = slots_;
    } else {
      const int index = row_ * shape_.top_k + lane_index();
      write_row_id(shape_, block_.own(block_.tensors.row_ids), index, local_expert_);
      block_.own<float>(block_.tensors.row_weights)[index] = comes_here() ? weight_ : 0;
    }
  }

 private:
  __device__ bool comes_here() const { return local_expert_ >= 0; }

  const RelayBlock& block_;
  const RelayShape& shape_;
  int number_;
  int relay_;
  int relayed_number_;  // host * capacity + entry
  const std::byte* entry_;
  uint32_t slots_;  // those that chose an expert here
  int local_expert_;
  float weight_;
  int row_;
};

}  // namespace

template <DispatchType kType>
__global__ void __launch_bounds__(kWholeSmThreads, 1)
    fetch_from_relays(const __grid_constant__ Channel channel, const __grid_constant__ RelayWork work) {
  __shared__ Starts::Shared shared;
  const Call call(channel);
  const RelayBlock block(channel, work);
  if (block.must_stop()) return;
  call.arrive(Stage::Entry);
  call.wait(Stage::Entry);
  if (block.must_stop()) return;
  const Starts starts(block, shared);
  block.for_each_chunk(starts.arrivals(), kDispatchChunkChannels, [&](int number, int chunk) {
    const Arrival arrival(block, starts, number);
    arrival.copy<kType>(chunk);
    if (chunk == 0) arrival.describe();
  });
  call.publish(Stage::Exit);
  call.wait(Stage::Exit);
  call.end();
}

void launch_fetch_from_relays(const Channel& channel, const Relay& relay, Stream stream) {
  launch_relay(
      relay.shape.fp8() ? fetch_from_relays<DispatchType::Fp8E4m3> : fetch_from_relays<DispatchType::Bf16>,
      channel, relay, stream);
}

}  // namespace ringside::kernels
