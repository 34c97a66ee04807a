// Narrow floating-point formats in plain integer arithmetic. The checks use these rather than the GPU's
// conversions, which the kernels under test use.
#pragma once

#include "kernels/portable.hpp"

namespace ringside::kernels {

struct FloatFormat {
  int exponent_bits;
  int mantissa_bits;
  uint32_t largest;  // the code of the largest finite value
};

RINGSIDE_PORTABLE constexpr FloatFormat f16_format() { return {5, 10, 0x7bff}; }
RINGSIDE_PORTABLE constexpr FloatFormat bf16_format() { return {8, 7, 0x7f7f}; }
RINGSIDE_PORTABLE constexpr FloatFormat e4m3_format() { return {4, 3, 0x7e}; }
RINGSIDE_PORTABLE constexpr FloatFormat e5m2_format() { return {5, 2, 0x7b}; }

// Rounds a finite value to nearest, ties to even, and saturates.
RINGSIDE_PORTABLE uint32_t encode_float(float value, FloatFormat format) {
  const auto bits = bits_as<uint32_t>(value);
  const uint32_t sign = (bits >> 31) << (format.exponent_bits + format.mantissa_bits);
  const int wide_exponent = static_cast<int>((bits >> 23) & 0xff);
  const int exponent = wide_exponent - 128 + (1 << (format.exponent_bits - 1));
  const int dropped = 23 - format.mantissa_bits + greater(0, 1 - exponent);
  if (wide_exponent == 0 || dropped > 24) return sign;
  const uint32_t significand = (bits & 0x7fffff) | 0x800000;
  const uint32_t kept = (significand + (1U << (dropped - 1)) - 1 + ((significand >> dropped) & 1)) >> dropped;
  return sign | lesser((static_cast<uint32_t>(greater(exponent - 1, 0)) << format.mantissa_bits) + kept,
                       format.largest);
}

RINGSIDE_PORTABLE float from_bf16(uint16_t bits) { return bits_as<float>(uint32_t{bits} << 16); }

// Rounds a finite value to nearest, ties to even.
RINGSIDE_PORTABLE uint16_t to_bf16(float value) {
  const auto bits = bits_as<uint32_t>(value);
  return static_cast<uint16_t>((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

}  // namespace ringside::kernels
