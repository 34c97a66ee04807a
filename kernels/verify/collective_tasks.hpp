// Filling, poisoning and checking a collective's buffers. Each task's grid is 1 x elements.
#pragma once

#include "kernels/task.hpp"
#include "kernels/verify/mismatch.hpp"
#include "kernels/verify/pattern.hpp"

namespace ringside::kernels {

// Calls use(pointer) with the element's address, as an unsigned type of its size.
template <class Use>
RINGSIDE_PORTABLE void with_element(std::byte* data, DataType type, size_t index, Use use) {
  switch (size_of(type)) {
    case 1:
      return use(as<uint8_t>(data) + index);
    case 2:
      return use(as<uint16_t>(data) + index);
    case 4:
      return use(as<uint32_t>(data) + index);
    default:
      return use(as<uint64_t>(data) + index);
  }
}

struct FillInput {
  Pattern pattern;
  int rank;
  std::byte* data;

  RINGSIDE_PORTABLE void operator()(size_t /*row*/, size_t index) const {
    const uint64_t bits = pattern.input_bits(rank, index);
    with_element(data, pattern.type(), index, [bits](auto* element) { *element = bits; });
  }
};

inline constexpr int kReducedFromAll = -1;

// A stretch of the output that comes from one rank's input, or from the reduction of all.
struct ExpectOutput {
  Pattern pattern;
  int source;
  size_t source_index;
  std::byte* output;
  size_t output_index;
  Action action;
  uint32_t tensor;
  Mismatch* mismatch;

  RINGSIDE_PORTABLE void operator()(size_t /*row*/, size_t offset) const {
    const size_t from = source_index + offset;
    const uint64_t expected =
        source == kReducedFromAll ? pattern.reduced_bits(from) : pattern.input_bits(source, from);
    with_element(output, pattern.type(), output_index + offset, [&](auto* element) {
      if (action != Action::Check) {
        *element = action == Action::Write ? expected : ~expected;
        return;
      }
      const uint64_t actual = *element;
      if (greater(actual, expected) - lesser(actual, expected) > pattern.tolerance_ulps()) {
        mismatch->note(tensor, pattern.type(), output_index + offset, expected, actual);
      }
    });
  }
};

}  // namespace ringside::kernels
