// One rank's part in a collective: the pieces that it sends and receives, and where its buffers lie. Making
// one takes time and memory in proportion to the rank count.
#pragma once

#include <algorithm>

#include "bench/ops/collective/collective.hpp"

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
  // Collective over the world where the traffic is uneven.
  CollectiveShape(const Case& c, const Team& team);

  [[nodiscard]] const Case& spec() const { return spec_; }
  [[nodiscard]] const CollectiveParams& params() const { return collective_of(spec_); }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int ranks() const { return ranks_; }
  [[nodiscard]] size_t count() const { return count_; }  // the library call's
  [[nodiscard]] size_t bytes(size_t elements) const { return elements * size_of(spec_.dtype); }

  // The pieces to a rank tile its output, in order. Those from a rank leave out what is reduced. Where the
  // traffic is uneven, only this rank's own pieces are known.
  [[nodiscard]] std::vector<Piece> pieces_to(int target) const;
  [[nodiscard]] std::vector<Piece> pieces_from(int source) const;

  [[nodiscard]] size_t input_count(int rank) const { return input_counts_[rank]; }
  [[nodiscard]] size_t output_count(int rank) const { return output_counts_[rank]; }
  [[nodiscard]] size_t largest_input() const { return std::ranges::max(input_counts_); }
  [[nodiscard]] size_t largest_output() const { return std::ranges::max(output_counts_); }
  [[nodiscard]] int64_t least_link_bytes() const { return static_cast<int64_t>(bytes(crossing_)); }

  // Offsets in a slot. In place, the smaller buffer lies within the larger, at the rank's own part.
  [[nodiscard]] size_t input_offset(int rank) const;
  [[nodiscard]] size_t output_offset(int rank) const;
  [[nodiscard]] size_t slot_bytes() const { return slot_bytes_; }

  // An exchange in place overwrites input that is yet to be sent. A backend that cannot cope with that first
  // copies the input to `send_offset`; for every other case that is the input itself. An aliased case
  // makes no copy, and has data that it cannot spoil.
  [[nodiscard]] bool sends_from_a_copy() const { return sends_from_a_copy_; }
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
  // The ranks from `first` up to but not including `end`.
  struct Ranks {
    int first = 0;
    int end = 0;
  };
  [[nodiscard]] Ranks peers_of(int rank, bool as_source) const;
  [[nodiscard]] Piece even_piece(int source, int target) const;
  void count_even_parts();
  void exchange_uneven_parts(const Team& team);

  Case spec_;
  Collective definition_;
  int rank_;
  int ranks_;
  size_t count_;
  bool in_place_;
  bool sends_from_a_copy_;
  std::vector<Piece> uneven_sent_;
  std::vector<Piece> uneven_received_;
  std::vector<size_t> input_counts_;
  std::vector<size_t> output_counts_;
  size_t crossing_ = 0;  // the fewest elements that must pass between ranks
  size_t second_buffer_ = 0;
  size_t slot_bytes_ = 0;
};

}  // namespace ringside
