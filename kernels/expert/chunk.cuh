// One chunk of a dispatched row, spread over a warp's registers.
#pragma once

#include "kernels/expert/warp.cuh"

namespace ringside::kernels {

// Where a row and its scales go.
struct RowPlace {
  std::byte* row;
  float* first_scale;
};

__device__ inline RowPlace place_of_row(std::byte* heap, const ExpertShape& shape,
                                        const ExpertTensors& tensors, int row) {
  return {heap + tensors.rows + row * shape.row_bytes(),
          reinterpret_cast<float*>(heap + tensors.scales) + (shape.fp8() ? shape.first_scale(row) : 0)};
}

template <DispatchType kType>
class Chunk {
 public:
  __device__ Chunk(const ExpertShape& shape, int chunk)
      : shape_(shape),
        first_vector_(chunk * kVectorsPerLane * kWarpThreads + lane_index()),
        scale_block_(chunk * (kDispatchChunkChannels / kChannelsPerScale) + 2 * scale_vector() +
                     lane_index() / kLanesPerScale) {}

  // From BF16, which it quantises where the type is FP8.
  __device__ void load_token(const std::byte* token) {
    Bf16Pairs loaded[kVectorsPerLane];
#pragma unroll
    for (int i = 0; i < kVectorsPerLane; ++i)
      loaded[i] = has(i) ? load_vector(reinterpret_cast<const Bf16Pairs*>(token) + index(i), Reuse::Again)
                         : Bf16Pairs{};
    if constexpr (kFp8) {
      quantise_all(loaded);
    } else {
#pragma unroll
      for (int i = 0; i < kVectorsPerLane; ++i) vectors_[i] = loaded[i];
    }
  }

  // In BF16 a token is its own staged row.
  __device__ void load_staged(const std::byte* row) {
#pragma unroll
    for (int i = 0; i < kVectorsPerLane; ++i) {
      if (has(i)) vectors_[i] = load_vector(reinterpret_cast<const Vector*>(row) + index(i), Reuse::Again);
    }
    if (has_scale()) scale_ = load_data(reinterpret_cast<const float*>(row + shape_.hidden) + scale_block_);
  }

  // These two store to the place that each of `lanes` holds.
  __device__ void store_staged(uint32_t lanes, std::byte* row) const {
    store(lanes, {row, reinterpret_cast<float*>(row + shape_.hidden)}, 1, Reuse::Again);
  }
  __device__ void store_rows(uint32_t lanes, RowPlace place) const {
    store(lanes, place, shape_.scale_stride(), Reuse::Never);
  }

 private:
  static constexpr bool kFp8 = kType == DispatchType::Fp8E4m3;
  static constexpr int kVectorsPerLane = kDispatchChunkChannels / kChannelsPerVector / kWarpThreads;
  static constexpr int kLanesPerScale = kChannelsPerScale / kChannelsPerVector;
  using Vector = std::conditional_t<kFp8, Fp8Quads, Bf16Pairs>;

  __device__ void store(uint32_t lanes, RowPlace place, size_t scale_stride, Reuse reuse) const {
    for (; lanes != 0; lanes &= lanes - 1) {
      auto* to = reinterpret_cast<Vector*>(pointer_of_lane(place.row, lowest_lane(lanes)));
#pragma unroll
      for (int i = 0; i < kVectorsPerLane; ++i) {
        if (has(i)) store_vector(to + index(i), vectors_[i], reuse);
      }
      if constexpr (kFp8) {
        float* scales = pointer_of_lane(place.first_scale, lowest_lane(lanes));
        if (has_scale()) store_data(scales + scale_block_ * scale_stride, scale_);
      }
    }
  }

  // Sixteen lanes share a scale for each of their vectors, and the i-th of them keeps that of vector i.
  __device__ static int scale_vector() { return lane_index() % kLanesPerScale; }
  __device__ bool has_scale() const {
    return kFp8 && scale_vector() < kVectorsPerLane && scale_block_ < shape_.scale_blocks();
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
        fp8_scale(scale_vector() % 2 == 0 ? low_half(kept) : high_half(kept), shape_.scales);
    scale_ = scale.scale;
#pragma unroll
    for (int i = 0; i < kVectorsPerLane; ++i) {
      vectors_[i] = quantise(loaded[i], __shfl_sync(kWholeWarp, scale.multiplier, i, kLanesPerScale));
    }
  }

  __device__ int index(int i) const { return first_vector_ + i * kWarpThreads; }
  __device__ bool has(int i) const { return index(i) < shape_.vectors(); }

  const ExpertShape& shape_;
  int first_vector_;
  int scale_block_;
  Vector vectors_[kVectorsPerLane] = {};
  float scale_ = 0;
};

}  // namespace ringside::kernels
