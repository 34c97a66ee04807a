// How a warp works on one token. Lane k deals with the token's slot k, and all lanes with a chunk of its row.
#pragma once

#include <type_traits>

#include "kernels/expert/exchange.hpp"
#include "kernels/expert/vectors.hpp"
#include "kernels/signalling.cuh"

namespace ringside::kernels {

inline constexpr int kWarps = kWholeSmThreads / kWarpThreads;

__device__ inline int lane_index() { return threadIdx.x % kWarpThreads; }
__device__ inline int warp_index() { return threadIdx.x / kWarpThreads; }
__device__ inline int lowest_lane(uint32_t lanes) { return __ffs(lanes) - 1; }

// The fewest bits that can number so many things.
__device__ inline int bits_to_count(int things) { return 32 - __clz(things - 1); }

template <class T>
__device__ T* pointer_of_lane(T* own, int lane) {
  return reinterpret_cast<T*>(__shfl_sync(kWholeWarp, reinterpret_cast<uint64_t>(own), lane));
}

// One slot of a token.
struct Choice {
  int expert;         // -1 where it is masked or past the end
  int rank;           // likewise
  uint32_t siblings;  // the slots that chose the same rank

  __device__ bool valid() const { return expert >= 0; }
  __device__ bool first_for_rank() const { return valid() && lowest_lane(siblings) == lane_index(); }
};

// Every lane of the warp calls this together.
__device__ inline Choice choice_of(int expert, const Divisor& experts_of_a_rank) {
  const int rank = expert < 0 ? -1 : experts_of_a_rank.into(expert);
  return {expert, rank, __match_any_sync(kWholeWarp, rank)};
}

// Whether the kernel will touch the data again, and so whether it is worth its place in L2.
enum class Reuse { Again, Never };

template <class Vector>
using WordOf = std::conditional_t<sizeof(Vector) == sizeof(uint4), uint4, uint2>;

template <class Vector>
__device__ Vector load_vector(const Vector* from, Reuse reuse) {
  const auto* word = reinterpret_cast<const WordOf<Vector>*>(from);
  return bits_as<Vector>(reuse == Reuse::Again ? load_data(word) : load_last(word));
}

template <class Vector>
__device__ void store_vector(Vector* to, const Vector& vector, Reuse reuse) {
  auto* word = reinterpret_cast<WordOf<Vector>*>(to);
  const auto value = bits_as<WordOf<Vector>>(vector);
  reuse == Reuse::Again ? store_data(word, value) : store_last(word, value);
}

}  // namespace ringside::kernels
