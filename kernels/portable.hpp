// What lets one header serve the device and a host with no CUDA Toolkit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define RINGSIDE_PORTABLE __host__ __device__ inline
#else
#define RINGSIDE_PORTABLE inline
#endif

struct CUstream_st;

namespace ringside::kernels {

using Stream = CUstream_st*;

template <class To, class From>
RINGSIDE_PORTABLE To bits_as(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
RINGSIDE_PORTABLE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
RINGSIDE_PORTABLE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
RINGSIDE_PORTABLE constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

RINGSIDE_PORTABLE constexpr size_t round_up(size_t value, size_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

// A half-open interval.
template <class T>
struct Range {
  T begin;
  T end;
};

// Share `part` of `parts` near-equal shares of [0, total).
template <class T>
RINGSIDE_PORTABLE constexpr Range<T> share_of(T total, T parts, T part) {
  const T each = total / parts;
  const T spare = total % parts;
  const T begin = part * each + lesser(part, spare);
  return {begin, begin + each + (part < spare ? T{1} : T{0})};
}

// Stafford's mix 13: a bijection in which every input bit reaches every output bit.
RINGSIDE_PORTABLE constexpr uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31);
}

RINGSIDE_PORTABLE constexpr uint64_t mix(uint64_t seed, uint64_t value) {
  return mix(seed + (value + 1) * 0x9e3779b97f4a7c15ULL);
}

}  // namespace ringside::kernels
