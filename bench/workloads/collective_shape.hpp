// What a collective does, as the pieces of input that make up each rank's output, and where its buffers lie.
#pragma once

#include <vector>

#include "bench/model/case.hpp"

namespace ringside {

// In elements.
struct Piece {
  int source;  // a rank, or kernels::kReducedFromAll
  int target;
  size_t source_index;
  size_t output_index;
  size_t count;
};

class CollectiveShape {
 public:
  CollectiveShape(const Case& c, int ranks);

  [[nodiscard]] const Case& spec() const { return spec_; }
  [[nodiscard]] int ranks() const { return ranks_; }
  [[nodiscard]] size_t count() const { return count_; }  // the library call's
  [[nodiscard]] size_t bytes(size_t elements) const { return elements * size_of(spec_.dtype); }

  // The definition of every collective. The pieces tile the target's output, in order.
  [[nodiscard]] std::vector<Piece> pieces_to(int target) const;
  [[nodiscard]] std::vector<Piece> pieces_from(int source) const;

  [[nodiscard]] size_t input_count(int rank) const { return input_counts_[rank]; }
  [[nodiscard]] size_t output_count(int rank) const { return output_counts_[rank]; }
  [[nodiscard]] int64_t least_link_bytes() const { return least_link_bytes_; }

  // Offsets in a slot. In place, the smaller buffer lies within the larger, at the rank's own part.
  [[nodiscard]] size_t input_offset(int rank) const;
  [[nodiscard]] size_t output_offset(int rank) const;
  [[nodiscard]] size_t slot_bytes() const { return slot_bytes_; }

  // An exchange in place overwrites input that is yet to be sent. A backend that cannot cope with that first
  // copies the input to `send_offset`; for every other case that is the input itself. An aliased case
  // makes no copy, and has data that it cannot spoil.
  [[nodiscard]] bool sends_from_a_copy() const;
  [[nodiscard]] size_t send_offset(int rank) const {
    return sends_from_a_copy() ? second_buffer_ : input_offset(rank);
  }

  // Where a piece that is only moved lies in its source's slot, and in its target's.
  [[nodiscard]] size_t source_offset(const Piece& piece) const {
    return send_offset(piece.source) + bytes(piece.source_index);
  }
  [[nodiscard]] size_t target_offset(const Piece& piece) const {
    return output_offset(piece.target) + bytes(piece.output_index);
  }

  // Bytes after an out-of-place output that must stay as they are.
  static constexpr size_t kGuardBytes = 16;

 private:
  Case spec_;
  int ranks_;
  size_t count_;
  std::vector<size_t> traffic_;  // all_to_all_v: [source][target] where each part starts, and each row's end
  std::vector<size_t> input_counts_;
  std::vector<size_t> output_counts_;
  int64_t least_link_bytes_ = 0;
  size_t second_buffer_ = 0;
  size_t slot_bytes_ = 0;
};

}  // namespace ringside
