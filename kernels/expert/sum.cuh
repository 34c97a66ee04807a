// A warp's weighted sum of one chunk of several BF16 rows.
#pragma once

#include "kernels/expert/warp.cuh"

namespace ringside::kernels {

// The rows of one sum: each of `lanes` holds one.
struct Terms {
  uint32_t lanes;
  const std::byte* row;
  float weight;
};

class ChunkSum {
 public:
  __device__ ChunkSum(const ExpertShape& shape, int chunk)
      : shape_(shape), first_(chunk * kVectorsPerLane * kWarpThreads + lane_index()) {}

  __device__ void add(const Terms& terms) {
    uint32_t left = terms.lanes;
#pragma unroll 1
    while (__popc(left) >= kRowsInFlight) add_rows<kRowsInFlight>(terms, left);
    add_last_rows<kRowsInFlight - 1>(terms, left);
  }

  __device__ void store(std::byte* row, Reuse reuse) const {
#pragma unroll
    for (int i = 0; i < kVectorsPerLane; ++i) {
      if (first_ + i * kWarpThreads < shape_.vectors())
        store_vector(reinterpret_cast<Bf16Pairs*>(row) + first_ + i * kWarpThreads, sums_[i].rounded(),
                     reuse);
    }
  }

 private:
  static constexpr int kVectorsPerLane = kCombineChunkChannels / kChannelsPerVector / kWarpThreads;
  static constexpr int kRowsInFlight = 2;  // more would not fit in 64 registers

  // There is code for each count of rows, since under a condition the compiler waits for one row before it
  // asks for the next.
  template <int kRows>
  __device__ void add_rows(const Terms& terms, uint32_t& left) {
    uint4 loaded[kRows][kVectorsPerLane];
    uint32_t to_load = left;
#pragma unroll
    for (int r = 0; r < kRows; ++r, to_load &= to_load - 1) {
      const auto* row = reinterpret_cast<const uint4*>(pointer_of_lane(terms.row, lowest_lane(to_load)));
#pragma unroll
      for (int i = 0; i < kVectorsPerLane; ++i)
        loaded[r][i] = load_vector(row + index_to_load(i), Reuse::Never);
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r, left &= left - 1) {
      const float weight = __shfl_sync(kWholeWarp, terms.weight, lowest_lane(left));
#pragma unroll
      for (int i = 0; i < kVectorsPerLane; ++i) {
        const uint4 pairs = loaded[r][i];
        sums_[i].add({pairs.x, pairs.y, pairs.z, pairs.w}, weight);
      }
    }
  }

  template <int kAtMost>
  __device__ void add_last_rows(const Terms& terms, uint32_t left) {
    if constexpr (kAtMost > 0)
      __popc(left) == kAtMost ? add_rows<kAtMost>(terms, left) : add_last_rows<kAtMost - 1>(terms, left);
  }

  // Lanes past the end of the row read its last vector, for the same reason.
  __device__ uint32_t index_to_load(int i) const {
    return lesser(first_ + i * kWarpThreads, shape_.vectors() - 1);
  }

  const ExpertShape& shape_;
  int first_;
  VectorSum sums_[kVectorsPerLane];
};

__device__ inline void sum_chunk(const ExpertShape& shape, const Terms& terms, int chunk, std::byte* to_row,
                                 Reuse reuse) {
  ChunkSum sum(shape, chunk);
  sum.add(terms);
  sum.store(to_row, reuse);
}

}  // namespace ringside::kernels
