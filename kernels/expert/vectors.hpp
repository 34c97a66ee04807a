// Arithmetic on eight channels at a time, for the kernels that dispatch and combine.
#pragma once

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#endif

#include "kernels/expert/shape.hpp"
#include "kernels/small_floats.hpp"

namespace ringside::kernels {

// Two channels to a word, which the device keeps in registers and moves in one instruction.
struct alignas(16) Bf16Pairs {
  uint32_t at[4];
};
struct alignas(8) Fp8Quads {
  uint32_t at[2];
};

RINGSIDE_PORTABLE float low_half(uint32_t pair) { return bits_as<float>(pair << 16); }
RINGSIDE_PORTABLE float high_half(uint32_t pair) { return bits_as<float>(pair & 0xffff0000); }

// As BF16 bits, which order as the magnitudes do.
RINGSIDE_PORTABLE uint32_t largest_magnitude(const Bf16Pairs& vector) {
  uint32_t low = 0;
  uint32_t high = 0;
  for (const uint32_t pair : vector.at) {
    low = greater(low, pair & 0x7fff);
    high = greater(high, pair & 0x7fff0000);
  }
  return greater(low, high >> 16);
}

RINGSIDE_PORTABLE Fp8Quads quantise(const Bf16Pairs& vector, float multiplier) {
  Fp8Quads quads{};
  for (int i = 0; i < 4; ++i) {
    const float low = low_half(vector.at[i]) * multiplier;
    const float high = high_half(vector.at[i]) * multiplier;
#ifdef __CUDA_ARCH__
    const uint32_t two = __nv_cvt_float2_to_fp8x2({low, high}, __NV_SATFINITE, __NV_E4M3);
#else
    const uint32_t two = encode_float(low, e4m3_format()) | encode_float(high, e4m3_format()) << 8;
#endif
    quads.at[i / 2] |= two << (16 * (i % 2));
  }
  return quads;
}

// A weighted sum in FP32.
class VectorSum {
 public:
  RINGSIDE_PORTABLE void add(const Bf16Pairs& vector, float weight) {
    for (int i = 0; i < 4; ++i) {
      sums_[2 * i] += weight * low_half(vector.at[i]);
      sums_[2 * i + 1] += weight * high_half(vector.at[i]);
    }
  }

  [[nodiscard]] RINGSIDE_PORTABLE Bf16Pairs rounded() const {
    Bf16Pairs vector{};
    for (int i = 0; i < 4; ++i) {
#ifdef __CUDA_ARCH__
      const __nv_bfloat162_raw pair = __floats2bfloat162_rn(sums_[2 * i], sums_[2 * i + 1]);
      vector.at[i] = bits_as<uint32_t>(pair);
#else
      vector.at[i] = to_bf16(sums_[2 * i]) | uint32_t{to_bf16(sums_[2 * i + 1])} << 16;
#endif
    }
    return vector;
  }

 private:
  float sums_[kChannelsPerVector] = {};
};

}  // namespace ringside::kernels
