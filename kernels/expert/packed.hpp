// The plain expert exchange, for a library that can only send and receive: pack, exchange, unpack.
//
// Dispatch packs one message for each token and destination rank, in token order, beside a table of counts.
// Combine answers each message with one row, or with direct_send one row for each of its slots. The messages
// that arrived stay in place until then, since they say which rows to read.
#pragma once

#include "kernels/expert/vectors.hpp"
#include "kernels/task.hpp"

namespace ringside::kernels {

// A message is the token's index, a PackedSlot for each slot, the scales, then the row.
struct alignas(16) PackedSlot {
  int32_t expert;    // local to the receiver, or -1
  int32_t position;  // among the sender's rows for that expert
  int32_t turn;      // among the sender's rows for all the receiver's experts
  float weight;
};

// Where one of this rank's choices went.
struct PackedRoute {
  int32_t rank;     // -1 where it is masked
  int32_t message;  // -1 where an earlier slot has the message for that rank
  int32_t position;
  int32_t turn;
};

struct Packed {
  ExpertShape shape;
  ExpertTensors tensors;
  std::byte* base;       // of the tensors
  uint32_t* marks;       // [experts + ranks][mark_words]: a bit for each token that chose the expert or rank
  PackedRoute* routes;   // [capacity][top_k]
  float* reaches;        // [capacity][scale_blocks]: the largest magnitude in each block
  int32_t* sent_counts;  // [ranks][counts_per_rank]: rows for each of its experts, then messages
  int32_t* received_counts;
  std::byte* sent;  // [ranks][capacity] messages
  std::byte* received;
  std::byte* answers_sent;  // [ranks][answers_per_rank] BF16 rows
  std::byte* answers_received;

  [[nodiscard]] RINGSIDE_PORTABLE int mark_words() const { return ceil_div(shape.capacity, 32); }
  [[nodiscard]] RINGSIDE_PORTABLE int counts_per_rank() const { return shape.local_experts + 1; }
  [[nodiscard]] RINGSIDE_PORTABLE size_t scales_offset() const {
    return (1 + shape.top_k) * sizeof(PackedSlot);
  }
  [[nodiscard]] RINGSIDE_PORTABLE size_t row_offset() const {
    return scales_offset() + round_up(shape.scale_blocks() * sizeof(float), 16);
  }
  [[nodiscard]] RINGSIDE_PORTABLE size_t message_bytes() const {
    return row_offset() + round_up(shape.row_bytes(), 16);
  }
  [[nodiscard]] RINGSIDE_PORTABLE size_t answers_per_rank() const {
    return static_cast<size_t>(shape.capacity) *
           (shape.sends_every_row() ? lesser(shape.top_k, shape.local_experts) : 1);
  }

  template <class T>
  [[nodiscard]] RINGSIDE_PORTABLE T* tensor(size_t offset) const {
    return as<T>(base + offset);
  }
  [[nodiscard]] RINGSIDE_PORTABLE int expert_of(size_t token, size_t slot) const {
    return static_cast<int>(tensor<int64_t>(tensors.ids)[token * shape.top_k + slot]);
  }
  [[nodiscard]] RINGSIDE_PORTABLE Bf16Pairs* answer(std::byte* answers, int rank, int index) const {
    return as<Bf16Pairs>(answers) + (rank * answers_per_rank() + index) * shape.vectors();
  }
};

// The message with a given number, source * capacity + index, among those received.
class Arrival {
 public:
  RINGSIDE_PORTABLE Arrival(const Packed& packed, size_t number)
      : source(static_cast<int>(number) / packed.shape.capacity),
        index(static_cast<int>(number) % packed.shape.capacity),
        message(packed.received + number * packed.message_bytes()),
        packed_(packed) {}

  [[nodiscard]] RINGSIDE_PORTABLE bool exists() const { return index < messages_from(source); }
  [[nodiscard]] RINGSIDE_PORTABLE PackedSlot slot(int k) const { return as<PackedSlot>(message)[1 + k]; }

  // Its row in the expert-major layout, for one of its slots.
  [[nodiscard]] RINGSIDE_PORTABLE int row(const PackedSlot& own) const {
    const int* segment =
        packed_.tensor<int>(packed_.tensors.segments) + 2 * (own.expert * packed_.shape.ranks + source);
    return own.expert * packed_.shape.rows_per_expert() + segment[1] + own.position;
  }

  // Its row in the other layouts.
  [[nodiscard]] RINGSIDE_PORTABLE int row() const {
    if (packed_.shape.layout == ExpertLayout::RankMajor) return source * packed_.shape.capacity + index;
    int before = 0;
    for (int rank = 0; rank < source; ++rank) before += messages_from(rank);
    return before + index;
  }

  int source;
  int index;
  std::byte* message;

 private:
  [[nodiscard]] RINGSIDE_PORTABLE int messages_from(int rank) const {
    return packed_.received_counts[(rank + 1) * packed_.counts_per_rank() - 1];
  }

  const Packed& packed_;
};

}  // namespace ringside::kernels
