// A task is a function object that is called once for every (row, column) of a grid, in any order. One
// definition serves device memory and host memory.
#pragma once

#include <variant>

#include "kernels/portable.hpp"

namespace ringside::kernels {

struct Grid {
  size_t rows;
  size_t columns;
};

template <class Task>
void run_on_host(const Task& task, Grid grid) {
  for (size_t row = 0; row < grid.rows; ++row) {
    for (size_t column = 0; column < grid.columns; ++column) task(row, column);
  }
}

// Every task that can run on a GPU. tasks.cu compiles a kernel for each.
using AnyTask =
    std::variant<const struct FillInput*, const struct ExpectOutput*, const struct FillTokens*,
                 const struct FillChoices*, const struct ExpectWords*, const struct ExpectRowChoices*,
                 const struct ExpectRowTerms*, const struct ExpectRows*, const struct StandInExperts*,
                 const struct ExpectCombined*, const struct MarkChoices*, const struct CountRows*,
                 const struct PlaceChoices*, const struct FindScales*, const struct PackTokens*,
                 const struct SumCounts*, const struct UnpackTokens*, const struct PackResults*,
                 const struct SumResults*>;

void launch_task(AnyTask task, Grid grid, Stream stream);

RINGSIDE_PORTABLE void set_bits(uint32_t* word, uint32_t bits) {
#ifdef __CUDA_ARCH__
  atomicOr(word, bits);
#else
  *word |= bits;
#endif
}

RINGSIDE_PORTABLE int count_bits(uint32_t word) {
#ifdef __CUDA_ARCH__
  return __popc(word);
#else
  return __builtin_popcount(word);
#endif
}

template <class T>
RINGSIDE_PORTABLE T* as(std::byte* bytes) {
  return reinterpret_cast<T*>(bytes);
}

}  // namespace ringside::kernels
