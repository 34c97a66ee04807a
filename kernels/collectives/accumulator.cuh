// Element-wise reduction of words that hold several elements. Narrow types accumulate in 32 bits.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <type_traits>

#include "kernels/data_type.hpp"

namespace ringside::kernels {

template <class T>
using Widened =
    std::conditional_t<(sizeof(T) >= 4), T, std::conditional_t<std::is_integral_v<T>, int32_t, float>>;

template <class T, class Word>
class Accumulator {
 public:
  __device__ void start(Word word) {
    const Elements elements = unpack(word);
#pragma unroll
    for (int i = 0; i < kCount; ++i) values_[i] = static_cast<Wide>(elements.at[i]);
  }

  __device__ void add(Word word, ReduceOp op) {
    if (op == ReduceOp::Sum || op == ReduceOp::Avg) {
      fold(word, [](Wide a, Wide b) { return a + b; });
    } else if (op == ReduceOp::Prod) {
      fold(word, [](Wide a, Wide b) { return a * b; });
    } else {
      fold(word, [op](Wide a, Wide b) { return (b < a) == (op == ReduceOp::Min) ? b : a; });
    }
  }

  __device__ Word finish(ReduceOp op, int ranks) {
    if (op == ReduceOp::Avg) average(ranks);
    Elements elements;
#pragma unroll
    for (int i = 0; i < kCount; ++i) elements.at[i] = static_cast<T>(values_[i]);
    Word word;
    memcpy(&word, static_cast<const void*>(&elements), sizeof word);
    return word;
  }

 private:
  using Wide = Widened<T>;
  static constexpr int kCount = sizeof(Word) / sizeof(T);
  struct alignas(Word) Elements {
    T at[kCount];
  };

  __device__ static Elements unpack(Word word) {
    Elements elements;
    memcpy(static_cast<void*>(&elements), &word, sizeof word);
    return elements;
  }

  template <class Combine>
  __device__ void fold(Word word, Combine combine) {
    const Elements elements = unpack(word);
#pragma unroll
    for (int i = 0; i < kCount; ++i) values_[i] = combine(values_[i], static_cast<Wide>(elements.at[i]));
  }

  __device__ void average(int ranks) {
    const auto divisor = static_cast<Wide>(ranks);
#pragma unroll
    for (Wide& value : values_) value = std::is_integral_v<T> ? value / divisor : value * (1 / divisor);
  }

  Wide values_[kCount];
};

// The types that are worth kernels of their own for each rank count.
template <class T>
inline constexpr bool kIsTrainingType = std::is_same_v<T, float> || sizeof(T) == 2;

// An unsigned word of T's size.
template <class T>
using BitsOf = std::conditional_t<
    sizeof(T) == 1, unsigned char,
    std::conditional_t<sizeof(T) == 2, unsigned short,
                       std::conditional_t<sizeof(T) == 4, unsigned int, unsigned long long>>>;

// Calls `use` with a value of the C++ type that stands for `type`.
template <class Use>
void with_type(DataType type, Use use) {
  switch (type) {
    case DataType::F32:
      return use(float{});
    case DataType::F64:
      return use(double{});
    case DataType::F16:
      return use(__half{});
    case DataType::Bf16:
      return use(__nv_bfloat16{});
    case DataType::Fp8E4m3:
      return use(__nv_fp8_e4m3{});
    case DataType::Fp8E5m2:
      return use(__nv_fp8_e5m2{});
    case DataType::I8:
      return use(int8_t{});
    case DataType::U8:
      return use(uint8_t{});
    case DataType::I32:
      return use(int32_t{});
    case DataType::U32:
      return use(uint32_t{});
    case DataType::I64:
      return use(int64_t{});
    case DataType::U64:
      return use(uint64_t{});
  }
}

}  // namespace ringside::kernels
