// Dispatch, in every layout, with no staging buffer.
//
// 1. The ranks exchange their counts and give every choice its final row (row_planner.cuh). A rank whose
//    counts have arrived has begun this call, so its outputs and workspace may be written.
// 2. A token goes once to each other rank that it chose, straight into the row of its first expert there. The
//    block then publishes those rows to the same block of every peer.
// 3. While that flag travels, it writes this rank's own rows.
// 4. Once the peers' flags are here, it copies each arrived row to the token's other experts on this rank.
#include "kernels/expert/row_planner.cuh"

namespace ringside::kernels {
namespace {

constexpr int kVectorsPerLane = kDispatchChunkChannels / kChannelsPerVector / kWarpThreads;
constexpr int kLanesPerScale = kChannelsPerScale / kChannelsPerVector;

// One chunk of a row, spread over a warp's registers. Vector is Bf16Pairs or Fp8Quads.
template <class Vector>
class Chunk {
 public:
  __device__ Chunk(const ExchangeBlock& block, int chunk)
      : block_(block),
        first_vector_(chunk * kVectorsPerLane * kWarpThreads + lane_index()),
        scale_block_(chunk * (kDispatchChunkChannels / kChannelsPerScale) + 2 * scale_vector() +
                     lane_index() / kLanesPerScale) {}

  __device__ void load_token(int token) {
    const auto* from = block_.own<Bf16Pairs>(block_.tensors.tokens + token * block_.shape.bf16_row_bytes());
    Bf16Pairs loaded[kVectorsPerLane];
#pragma unroll
    for (int i = 0; i < kVectorsPerLane; ++i)
      loaded[i] = has(i) ? load_vector(from + index(i), Reuse::Again) : Bf16Pairs{};
    if constexpr (kFp8) {
      quantise_all(loaded);
    } else {
#pragma unroll
      for (int i = 0; i < kVectorsPerLane; ++i) vectors_[i] = loaded[i];
    }
  }

  __device__ void load_row(int row, size_t first_scale) {
    const Vector* from = row_on(block_.shape.rank, row);
#pragma unroll
    for (int i = 0; i < kVectorsPerLane; ++i) {
      if (has(i)) vectors_[i] = load_vector(from + index(i), Reuse::Never);
    }
    if (has_scale()) scale_ = load_data(scale_on(block_.shape.rank, first_scale));
  }

  // Stores to the rank and row that each of `lanes` holds.
  __device__ void store(uint32_t lanes, int rank, int row, size_t first_scale, Reuse reuse) const {
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = lowest_lane(lanes);
      const int to_rank = __shfl_sync(kWholeWarp, rank, lane);
      Vector* to = row_on(to_rank, __shfl_sync(kWholeWarp, row, lane));
#pragma unroll
      for (int i = 0; i < kVectorsPerLane; ++i) {
        if (has(i)) store_vector(to + index(i), vectors_[i], reuse);
      }
      if constexpr (kFp8) {
        float* scale = scale_on(to_rank, __shfl_sync(kWholeWarp, first_scale, lane));
        if (has_scale()) store_data(scale, scale_);
      }
    }
  }

  __device__ size_t first_scale(int row) const { return kFp8 ? block_.shape.first_scale(row) : 0; }

 private:
  static constexpr bool kFp8 = sizeof(Vector) == sizeof(Fp8Quads);

  // Sixteen lanes share a scale for each of their vectors, and the i-th of them keeps that of vector i.
  __device__ static int scale_vector() { return lane_index() % kLanesPerScale; }
  __device__ bool has_scale() const {
    return kFp8 && scale_vector() < kVectorsPerLane && scale_block_ < block_.shape.scale_blocks();
  }

  __device__ void quantise_all(const Bf16Pairs (&loaded)[kVectorsPerLane]) {
    uint32_t kept = 0;
#pragma unroll
    for (int i = 0; i < kVectorsPerLane; i += 2) {
      uint32_t two = largest_magnitude(loaded[i]) | largest_magnitude(loaded[i + 1]) << 16;
#pragma unroll
      for (int step = 1; step < kLanesPerScale; step *= 2)
        two = __vmaxu2(two, __shfl_xor_sync(kWholeWarp, two, step));
      if (scale_vector() / 2 == i / 2) kept = two;
    }
    const Fp8Scale scale =
        fp8_scale(scale_vector() % 2 == 0 ? low_half(kept) : high_half(kept), block_.shape.scales);
    scale_ = scale.scale;
#pragma unroll
    for (int i = 0; i < kVectorsPerLane; ++i) {
      vectors_[i] = quantise(loaded[i], __shfl_sync(kWholeWarp, scale.multiplier, i, kLanesPerScale));
    }
  }

  __device__ int index(int i) const { return first_vector_ + i * kWarpThreads; }
  __device__ bool has(int i) const { return index(i) < block_.shape.vectors(); }
  __device__ Vector* row_on(int rank, int row) const {
    return block_.on<Vector>(rank, block_.tensors.rows) + static_cast<size_t>(row) * block_.shape.vectors();
  }
  __device__ float* scale_on(int rank, size_t first_scale) const {
    return block_.on<float>(rank, block_.tensors.scales) + first_scale +
           scale_block_ * block_.shape.scale_stride();
  }

  const ExchangeBlock& block_;
  int first_vector_;
  int scale_block_;
  Vector vectors_[kVectorsPerLane] = {};
  float scale_ = 0;
};

// Brings the start of the block's tokens into L2 while the counts travel.
__device__ void prefetch_tokens(const ExchangeBlock& block) {
  constexpr size_t kLineBytes = 128;
  const size_t row_bytes = block.shape.bf16_row_bytes();
  const size_t at = block.share.tokens.begin * row_bytes + threadIdx.x * kLineBytes;
  if (at < lesser(block.share.tokens.end, block.shape.tokens) * row_bytes) {
    prefetch_to_l2(block.own(block.tensors.tokens + at));
  }
}

enum class Destinations { Peers, Own, Both };

template <class Vector>
__device__ void send_tokens(const ExchangeBlock& block, Destinations destinations) {
  // Warp 0 comes last, since it is the one that waits out the fence.
  for (int unit = block.share.units.begin + (warp_index() + kWarps - 1) % kWarps;
       unit < block.share.units.end; unit += kWarps) {
    const int token = block.work.chunks.into(unit);
    const int row = block.slot_value<int>(block.workspace.routes, token);
    const Choice choice = block.choice(token);
    const bool own = choice.rank == block.shape.rank;
    const bool has_row = own && block.shape.by_expert() ? true : choice.first_for_rank();
    const bool wanted = destinations == Destinations::Both || own == (destinations == Destinations::Own);
    const uint32_t lanes = __ballot_sync(kWholeWarp, has_row && wanted);
    if (lanes == 0) continue;
    Chunk<Vector> chunk(block, unit - token * block.work.chunks.value());
    chunk.load_token(token);
    const size_t first_scale = chunk.first_scale(row);
    const uint32_t copied_later =
        lanes & __ballot_sync(kWholeWarp, block.shape.by_expert() && !own && __popc(choice.siblings) > 1);
    chunk.store(copied_later, choice.rank, row, first_scale, Reuse::Again);
    chunk.store(lanes & ~copied_later, choice.rank, row, first_scale, Reuse::Never);
  }
}

template <class Vector>
__device__ void replicate_arrivals(const ExchangeBlock& block) {
  block.for_each_repeated_arrival([&](int arrival, uint32_t slots, int chunk_index) {
    const int row = block.slot_value<int>(block.workspace.slot_rows, arrival);
    Chunk<Vector> chunk(block, chunk_index);
    const size_t first_scale = chunk.first_scale(row);
    chunk.load_row(__shfl_sync(kWholeWarp, row, lowest_lane(slots)),
                   __shfl_sync(kWholeWarp, first_scale, lowest_lane(slots)));
    chunk.store(slots & (slots - 1), block.shape.rank, row, first_scale, Reuse::Never);
  });
}

}  // namespace

template <DispatchType kType>
__global__ void __launch_bounds__(kWholeSmThreads, 1)
    dispatch(const __grid_constant__ Channel channel, const __grid_constant__ ExchangeWork work) {
  using Vector = std::conditional_t<kType == DispatchType::Bf16, Bf16Pairs, Fp8Quads>;
  __shared__ RowPlanner::Shared shared;
  const Call call(channel);
  const ExchangeBlock block(channel, work);
  const RowPlanner planner(block, call, shared);
  prefetch_tokens(block);
  planner.plan();
  // With one row for each rank there is too little of this rank's own to be worth reading the tokens twice.
  const bool by_expert = work.shape.by_expert();
#pragma unroll 1  // one copy of the code, which is then fetched once
  for (int pass = 0; pass < (by_expert ? 2 : 1); ++pass) {
    send_tokens<Vector>(block, !by_expert  ? Destinations::Both
                               : pass == 0 ? Destinations::Peers
                                           : Destinations::Own);
    if (pass > 0) break;
    call.publish(Stage::Exit);
    planner.write_counts();
  }
  call.wait(Stage::Exit);
  if (by_expert) replicate_arrivals<Vector>(block);
  call.end();
}

void launch_dispatch(const Channel& channel, const Exchange& exchange, Stream stream) {
  launch_exchange(exchange.shape.fp8() ? dispatch<DispatchType::Fp8E4m3> : dispatch<DispatchType::Bf16>,
                  kDispatchChunkChannels, channel, exchange, stream);
}

}  // namespace ringside::kernels
