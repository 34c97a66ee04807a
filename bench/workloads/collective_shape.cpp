#include "bench/workloads/collective_shape.hpp"

#include <algorithm>
#include <numeric>

#include "bench/workloads/random.hpp"
#include "kernels/verify/collective_tasks.hpp"

namespace ringside {
namespace {

using kernels::kReducedFromAll;

// A sender splits `total` elements by Zipf's law, in an order of its own, into multiples of 16 bytes.
std::vector<size_t> skewed_parts(const Case& c, int ranks, int source, size_t total) {
  Random random(kernels::mix(static_cast<uint64_t>(c.seed), static_cast<uint64_t>(source)));
  const std::vector<uint64_t> weights = zipf_weights(static_cast<size_t>(ranks), c.traffic.skew, random);
  const long double sum = std::accumulate(weights.begin(), weights.end(), 0.0L);
  const size_t grain = 16 / size_of(c.dtype);
  std::vector<size_t> parts;
  for (const uint64_t weight : weights)
    parts.push_back(static_cast<size_t>(weight / sum * total) / grain * grain);
  parts[std::max_element(weights.begin(), weights.end()) - weights.begin()] +=
      total - std::accumulate(parts.begin(), parts.end(), size_t{0});
  return parts;
}

std::vector<size_t> traffic_of(const Case& c, int ranks, size_t count) {
  std::vector<size_t> starts;
  for (int source = 0; source < ranks; ++source) {
    std::vector<size_t> parts(ranks, count);
    if (c.traffic.matrix) {
      for (int target = 0; target < ranks; ++target)
        parts[target] = c.traffic.matrix->at(source, target) / size_of(c.dtype);
    } else if (c.traffic.skew > 0) {
      parts = skewed_parts(c, ranks, source, count * ranks);
    }
    starts.push_back(0);
    for (const size_t part : parts) starts.push_back(starts.back() + part);
  }
  return starts;
}

}  // namespace

CollectiveShape::CollectiveShape(const Case& c, int ranks)
    : spec_(c),
      ranks_(ranks),
      count_(extent_of(c, ranks).count),
      input_counts_(ranks),
      output_counts_(ranks) {
  if (c.op == Op::AllToAllV) traffic_ = traffic_of(c, ranks, count_);
  size_t reduced_input = 0;
  size_t crossing = 0;
  for (int target = 0; target < ranks; ++target) {
    for (const Piece& piece : pieces_to(target)) {
      size_t& input = piece.source == kReducedFromAll ? reduced_input : input_counts_[piece.source];
      input = std::max(input, piece.source_index + piece.count);
      output_counts_[target] += piece.count;
      if (piece.source != target) crossing += piece.count * (piece.source == kReducedFromAll ? ranks - 1 : 1);
    }
  }
  if (reduces(c.op)) std::fill(input_counts_.begin(), input_counts_.end(), reduced_input);
  if (c.op == Op::AllReduce)
    crossing = 2 * count_ * (ranks - 1);  // each element is reduced once, then shared
  least_link_bytes_ = static_cast<int64_t>(bytes(crossing));

  const auto room = [&](const std::vector<size_t>& counts) {
    return kernels::round_up(bytes(*std::max_element(counts.begin(), counts.end())) + kGuardBytes, 1024);
  };
  const size_t input_room = room(input_counts_);
  const size_t output_room = room(output_counts_);
  second_buffer_ = c.in_place ? std::max(input_room, output_room) : input_room;
  slot_bytes_ = second_buffer_ + (!c.in_place ? output_room : sends_from_a_copy() ? input_room : 0);
}

std::vector<Piece> CollectiveShape::pieces_to(int target) const {
  std::vector<Piece> pieces;
  const auto add = [&](int source, size_t source_index, size_t count) {
    const size_t output_index = pieces.empty() ? 0 : pieces.back().output_index + pieces.back().count;
    pieces.push_back({source, target, source_index, output_index, count});
  };
  const auto add_from_each = [&](size_t source_index) {
    for (int source = 0; source < ranks_; ++source) add(source, source_index, count_);
  };
  const size_t own_part = target * count_;
  if (target != spec_.root && (spec_.op == Op::Reduce || spec_.op == Op::Gather)) return pieces;
  switch (spec_.op) {
    case Op::AllReduce:
    case Op::Reduce:
      add(kReducedFromAll, 0, count_);
      break;
    case Op::ReduceScatter:
      add(kReducedFromAll, own_part, count_);
      break;
    case Op::AllGather:
    case Op::Gather:
      add_from_each(0);
      break;
    case Op::AllToAll:
      add_from_each(own_part);
      break;
    case Op::AllToAllV:
      for (int source = 0; source < ranks_; ++source) {
        const size_t* start = &traffic_[source * (ranks_ + size_t{1}) + target];
        add(source, start[0], start[1] - start[0]);
      }
      break;
    case Op::Broadcast:
      add(spec_.root, 0, count_);
      break;
    case Op::Scatter:
      add(spec_.root, own_part, count_);
      break;
    case Op::SendRecv:
      add((target + ranks_ - 1) % ranks_, 0, count_);
      break;
    case Op::Barrier:
    case Op::ExpertParallel:
    case Op::Replay:
      break;
  }
  return pieces;
}

std::vector<Piece> CollectiveShape::pieces_from(int source) const {
  std::vector<Piece> pieces;
  for (int target = 0; target < ranks_; ++target) {
    for (const Piece& piece : pieces_to(target)) {
      if (piece.source == source) pieces.push_back(piece);
    }
  }
  return pieces;
}

size_t CollectiveShape::input_offset(int rank) const {
  return spec_.in_place && (spec_.op == Op::AllGather || spec_.op == Op::Gather) ? bytes(rank * count_) : 0;
}

size_t CollectiveShape::output_offset(int rank) const {
  if (!spec_.in_place) return second_buffer_;
  return spec_.op == Op::ReduceScatter || spec_.op == Op::Scatter ? bytes(rank * count_) : 0;
}

bool CollectiveShape::sends_from_a_copy() const {
  return spec_.in_place && !spec_.aliased &&
         (spec_.op == Op::AllToAll || spec_.op == Op::AllToAllV || spec_.op == Op::SendRecv);
}

}  // namespace ringside
