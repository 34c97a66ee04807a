// The shape of an expert exchange, and where its tensors lie. ringside/backend.h defines each tensor.
#pragma once

#include "kernels/expert/modes.hpp"
#include "kernels/portable.hpp"

namespace ringside::kernels {

inline constexpr int kMaxExperts = 1024;
inline constexpr int kMaxTokens = 8192;
inline constexpr int kChannelsPerScale = 128;
inline constexpr int kChannelsPerVector = 8;

struct ExpertShape {
  int rank;
  int ranks;
  int capacity;  // the most tokens that a rank has
  int tokens;    // this rank's
  int hidden;
  int experts;
  int local_experts;
  int top_k;
  ExpertLayout layout;
  DispatchType type;
  ScaleRule scales;
  CombineMode combine;

  [[nodiscard]] RINGSIDE_PORTABLE bool by_expert() const { return layout == ExpertLayout::ExpertMajor; }
  [[nodiscard]] RINGSIDE_PORTABLE bool fp8() const { return type == DispatchType::Fp8E4m3; }
  [[nodiscard]] RINGSIDE_PORTABLE bool sends_every_row() const {
    return by_expert() && combine == CombineMode::DirectSend;
  }
  [[nodiscard]] RINGSIDE_PORTABLE int vectors() const { return hidden / kChannelsPerVector; }
  [[nodiscard]] RINGSIDE_PORTABLE int scale_blocks() const {
    return fp8() ? ceil_div(hidden, kChannelsPerScale) : 0;
  }
  [[nodiscard]] RINGSIDE_PORTABLE size_t bf16_row_bytes() const { return static_cast<size_t>(hidden) * 2; }
  [[nodiscard]] RINGSIDE_PORTABLE size_t row_bytes() const {
    return static_cast<size_t>(hidden) * (fp8() ? 1 : 2);
  }
  // A row that waits to be fetched or sent has its scales after it, and is padded to whole cache lines.
  [[nodiscard]] RINGSIDE_PORTABLE size_t scaled_row_bytes() const {
    return row_bytes() + scale_blocks() * sizeof(float);
  }
  [[nodiscard]] RINGSIDE_PORTABLE size_t staged_row_bytes() const {
    return round_up(scaled_row_bytes(), 128);
  }
  [[nodiscard]] RINGSIDE_PORTABLE int rows_per_expert() const { return ranks * capacity; }
  [[nodiscard]] RINGSIDE_PORTABLE size_t row_capacity() const {
    return static_cast<size_t>(rows_per_expert()) * (by_expert() ? local_experts : 1);
  }

  // Scales are [expert][block][row] in the expert-major layout, and [row][block] in the others.
  [[nodiscard]] RINGSIDE_PORTABLE size_t scale_stride() const { return by_expert() ? rows_per_expert() : 1; }
  [[nodiscard]] RINGSIDE_PORTABLE size_t first_scale(int row) const {
    const int within = by_expert() ? row % rows_per_expert() : 0;
    return static_cast<size_t>(row - within) * scale_blocks() + within;
  }
};

// Hands out offsets, one after another.
class Offsets {
 public:
  constexpr explicit Offsets(size_t start = 0) : end_(start) {}
  constexpr size_t take(size_t bytes) {
    const size_t offset = end_;
    end_ += round_up(bytes, 256);
    return offset;
  }
  [[nodiscard]] constexpr size_t end() const { return end_; }

 private:
  size_t end_;
};

// The caller's tensors, as offsets that are the same on every rank.
struct ExpertTensors {
  size_t tokens;         // bf16 [capacity][hidden]
  size_t ids;            // int64 [capacity][top_k]; -1 is masked
  size_t weights;        // f32 [capacity][top_k]
  size_t rows;           // bf16 or fp8 [row_capacity][hidden]
  size_t scales;         // f32
  size_t sources;        // int32 [row_capacity]: the token's index on its home rank
  size_t expert_counts;  // int32 [local_experts]
  size_t segments;       // expert-major: int32 [local_experts][ranks][count, offset]
  size_t rank_counts;    // the others: int32 [ranks]
  size_t row_ids;        // the others: int32 (rank-major) or int64 (flat) [row_capacity][top_k]
  size_t row_weights;    // the others: f32 [row_capacity][top_k]
  size_t results;        // bf16 [row_capacity][hidden]: combine's input
  size_t combined;       // bf16 [capacity][hidden]
  size_t end;
};

inline ExpertTensors place_tensors(const ExpertShape& shape, size_t start = 0) {
  const auto choices = static_cast<size_t>(shape.capacity) * shape.top_k;
  const size_t row_choices = shape.by_expert() ? 0 : shape.row_capacity() * shape.top_k;
  Offsets at(start);
  return {.tokens = at.take(shape.capacity * shape.bf16_row_bytes()),
          .ids = at.take(choices * sizeof(int64_t)),
          .weights = at.take(choices * sizeof(float)),
          .rows = at.take(shape.row_capacity() * shape.row_bytes()),
          .scales = at.take(shape.row_capacity() * shape.scale_blocks() * sizeof(float)),
          .sources = at.take(shape.row_capacity() * sizeof(int32_t)),
          .expert_counts = at.take(shape.local_experts * sizeof(int32_t)),
          .segments = at.take(shape.experts * sizeof(int64_t)),
          .rank_counts = at.take(shape.ranks * sizeof(int32_t)),
          .row_ids = at.take(row_choices * sizeof(int64_t)),
          .row_weights = at.take(row_choices * sizeof(float)),
          .results = at.take(shape.row_capacity() * shape.bf16_row_bytes()),
          .combined = at.take(shape.capacity * shape.bf16_row_bytes()),
          .end = at.end()};
}

// Writes one of a row's expert ids, in the width that the layout has.
RINGSIDE_PORTABLE void write_row_id(const ExpertShape& shape, std::byte* row_ids, size_t index,
                                    int local_expert) {
  if (shape.layout == ExpertLayout::Flat) {
    reinterpret_cast<int64_t*>(row_ids)[index] = local_expert;
  } else {
    reinterpret_cast<int32_t*>(row_ids)[index] = local_expert;
  }
}

// An FP8 value is x * multiplier, and stands for itself * scale.
struct Fp8Scale {
  float scale;
  float multiplier;
};

RINGSIDE_PORTABLE Fp8Scale fp8_scale(float largest_magnitude, ScaleRule rule) {
  constexpr float kLargestFp8 = 448;
  const float reach = greater(largest_magnitude, 1e-4F);
  if (rule == ScaleRule::Exact) return {reach / kLargestFp8, kLargestFp8 / reach};
  const uint32_t exponent = (bits_as<uint32_t>(reach * (1 / kLargestFp8)) + 0x7fffff) >> 23;  // rounded up
  return {bits_as<float>(exponent << 23), bits_as<float>((254 - exponent) << 23)};
}

// Eight channels.
struct alignas(16) Bf16Vector {
  uint16_t at[kChannelsPerVector];
};
struct alignas(8) Fp8Vector {
  uint8_t at[kChannelsPerVector];
};

}  // namespace ringside::kernels
