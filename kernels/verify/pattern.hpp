// The data of a collective, as a function of seed, rank and index, so that any rank can check any element.
//
// Data that is only moved is random bits. Data that is reduced is small whole numbers, few enough of them
// other than the identity that every partial result is exact in the type, in any order and at any rank count.
#pragma once

#include "kernels/data_type.hpp"
#include "kernels/small_floats.hpp"

namespace ringside::kernels {

RINGSIDE_PORTABLE constexpr FloatFormat format_of(DataType type) {
  if (type == DataType::F16) return f16_format();
  if (type == DataType::Bf16) return bf16_format();
  return type == DataType::Fp8E4m3 ? e4m3_format() : e5m2_format();
}

// Whole numbers up to 2 to this power are exact in the type.
RINGSIDE_PORTABLE constexpr int exact_bits(DataType type) {
  if (type == DataType::F64) return 53;
  if (type == DataType::F32) return 24;
  if (is_float(type)) return format_of(type).mantissa_bits + 1;
  return 8 * static_cast<int>(size_of(type)) - 2;
}

RINGSIDE_PORTABLE constexpr uint64_t all_bits(DataType type) {
  return ~uint64_t{0} >> (64 - 8 * size_of(type));
}

RINGSIDE_PORTABLE uint64_t float_bits(double value, DataType type) {
  if (type == DataType::F64) return bits_as<uint64_t>(value);
  if (type == DataType::F32) return bits_as<uint32_t>(static_cast<float>(value));
  return encode_float(static_cast<float>(value), format_of(type));
}

class Pattern {
 public:
  // Random bits.
  Pattern(DataType type, uint64_t seed) : type_(type), seed_(seed) {}

  Pattern(DataType type, uint64_t seed, ReduceOp op, int ranks)
      : type_(type), op_(op), reduced_(true), seed_(seed), ranks_(ranks), active_(ranks) {
    int rank_bits = 0;
    while ((1 << rank_bits) < ranks) ++rank_bits;
    const int room = exact_bits(type);
    magnitude_bits_ = lesser(room, 60);
    signs_ = is_signed(type) && op != ReduceOp::Avg;
    if (!is_signed(type) && (op == ReduceOp::Min || op == ReduceOp::Max)) {
      signs_ = true;  // on both sides of the top bit, where a signed comparison goes wrong
      bias_ = all_bits(type) / 2 + 1;
    }
    if (op == ReduceOp::Prod) {
      active_ = lesser(ranks, room * 5 / 8);  // 3 to this power is below 2 to the power of `room`
    } else if (tolerance_ulps() > 0) {
      active_ = lesser(ranks, 2);  // a library may scale each input first, and round every sum after
      magnitude_bits_ = 1;
    } else if (op == ReduceOp::Sum || op == ReduceOp::Avg) {
      rank_bits = lesser(rank_bits, room - 1);
      active_ = lesser(ranks, 1 << rank_bits);
      magnitude_bits_ -= rank_bits;
    }
  }

  [[nodiscard]] RINGSIDE_PORTABLE DataType type() const { return type_; }

  [[nodiscard]] RINGSIDE_PORTABLE uint64_t tolerance_ulps() const {
    return reduced_ && op_ == ReduceOp::Avg && is_float(type_) ? 2 : 0;
  }

  [[nodiscard]] RINGSIDE_PORTABLE uint64_t input_bits(int rank, uint64_t index) const {
    const uint64_t hash = mix(seed_, index);
    if (!reduced_) return mix(hash, static_cast<uint64_t>(rank)) & all_bits(type_);
    const int turn = rank - first_active(hash);
    const int64_t identity = op_ == ReduceOp::Prod ? 1 : 0;
    return encode((turn < 0 ? turn + ranks_ : turn) < active_ ? number(hash, rank) : identity);
  }

  [[nodiscard]] RINGSIDE_PORTABLE uint64_t reduced_bits(uint64_t index) const {
    const uint64_t hash = mix(seed_, index);
    int rank = first_active(hash);
    int64_t result = number(hash, rank);
    for (int turn = 1; turn < active_; ++turn) {
      rank = rank + 1 == ranks_ ? 0 : rank + 1;
      const int64_t next = number(hash, rank);
      result = op_ == ReduceOp::Prod  ? result * next
               : op_ == ReduceOp::Min ? lesser(result, next)
               : op_ == ReduceOp::Max ? greater(result, next)
                                      : result + next;
    }
    if (op_ != ReduceOp::Avg) return encode(result);
    return is_float(type_) ? float_bits(static_cast<double>(result) / ranks_, type_)
                           : encode(result / ranks_);
  }

 private:
  // Which ranks contribute changes from element to element.
  [[nodiscard]] RINGSIDE_PORTABLE int first_active(uint64_t hash) const {
    return static_cast<int>(((hash & UINT32_MAX) * static_cast<uint64_t>(ranks_)) >> 32);
  }

  // Never zero, so that a missing contribution always shows.
  [[nodiscard]] RINGSIDE_PORTABLE int64_t number(uint64_t hash, int rank) const {
    const uint64_t random = hash * (0x9e3779b97f4a7c15ULL * (2 * static_cast<uint64_t>(rank) + 1));
    const auto magnitude = static_cast<int64_t>(
        op_ == ReduceOp::Prod ? 2 + ((random << 1) >> 63) : 1 + ((random << 1) >> (64 - magnitude_bits_)));
    return signs_ && random >> 63 != 0 ? -magnitude : magnitude;
  }

  [[nodiscard]] RINGSIDE_PORTABLE uint64_t encode(int64_t value) const {
    if (is_float(type_)) return float_bits(static_cast<double>(value), type_);
    return (static_cast<uint64_t>(value) + bias_) & all_bits(type_);
  }

  DataType type_;
  ReduceOp op_ = ReduceOp::Sum;
  bool reduced_ = false;
  bool signs_ = false;
  uint64_t seed_;
  uint64_t bias_ = 0;
  int ranks_ = 1;
  int active_ = 1;
  int magnitude_bits_ = 1;
};

}  // namespace ringside::kernels
