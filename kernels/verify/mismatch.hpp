// What a check does with an expected value, and what it keeps of a wrong one.
#pragma once

#include "kernels/data_type.hpp"

namespace ringside::kernels {

// All zero while nothing is wrong. The details are those of one wrong element: on the host, the first.
struct Mismatch {
  unsigned long long count;
  uint64_t index;
  uint64_t expected_bits;
  uint64_t actual_bits;
  uint32_t tensor;  // the workload's own number for it
  DataType type;

  RINGSIDE_PORTABLE void note(uint32_t in_tensor, DataType of_type, uint64_t at, uint64_t expected,
                              uint64_t actual) {
#ifdef __CUDA_ARCH__
    if (atomicAdd(&count, 1ULL) != 0) return;
#else
    if (count++ != 0) return;
#endif
    index = at;
    expected_bits = expected;
    actual_bits = actual;
    tensor = in_tensor;
    type = of_type;
  }
};

// Poison is the complement of the expected value, so an element that nobody writes is always wrong.
enum class Action : uint8_t { Write, Poison, Check };

}  // namespace ringside::kernels
