// Element types and reductions, shared by the kernels and their callers.
#pragma once

#include "kernels/portable.hpp"

namespace ringside::kernels {

enum class DataType : uint8_t { F32, F64, F16, Bf16, Fp8E4m3, Fp8E5m2, I8, U8, I32, U32, I64, U64 };
enum class ReduceOp : uint8_t { Sum, Prod, Min, Max, Avg };

RINGSIDE_PORTABLE constexpr size_t size_of(DataType type) {
  switch (type) {
    case DataType::F64:
    case DataType::I64:
    case DataType::U64:
      return 8;
    case DataType::F32:
    case DataType::I32:
    case DataType::U32:
      return 4;
    case DataType::F16:
    case DataType::Bf16:
      return 2;
    default:
      return 1;
  }
}

RINGSIDE_PORTABLE constexpr bool is_float(DataType type) { return type <= DataType::Fp8E5m2; }

RINGSIDE_PORTABLE constexpr bool is_signed(DataType type) {
  return type != DataType::U8 && type != DataType::U32 && type != DataType::U64;
}

}  // namespace ringside::kernels
