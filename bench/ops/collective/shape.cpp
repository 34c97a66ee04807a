#include "bench/ops/collective/shape.hpp"

#include <numeric>

#include "bench/ops/random.hpp"
#include "bench/ops/work.hpp"
#include "kernels/verify/collective_tasks.hpp"

namespace ringside {
namespace {

using Flow = Collective::Flow;

// A sender splits `total` elements by Zipf's law, in an order of its own, into multiples of 16 bytes.
std::vector<size_t> skewed_parts(const Case& c, int ranks, int source, size_t total) {
  Random random(kernels::mix(static_cast<uint64_t>(c.seed), static_cast<uint64_t>(source)));
  const std::vector<uint64_t> weights =
      zipf_weights(static_cast<size_t>(ranks), collective_of(c).traffic.skew, random);
  const long double sum = std::accumulate(weights.begin(), weights.end(), 0.0L);
  const size_t grain = 16 / size_of(c.dtype);
  std::vector<size_t> parts;
  for (const uint64_t weight : weights)
    parts.push_back(static_cast<size_t>(weight / sum * total) / grain * grain);
  parts[std::ranges::max_element(weights) - weights.begin()] +=
      total - std::accumulate(parts.begin(), parts.end(), size_t{0});
  return parts;
}

// The elements that `source` sends to each rank.
std::vector<size_t> uneven_parts(const Case& c, int ranks, int source, size_t count) {
  const Traffic& traffic = collective_of(c).traffic;
  if (!traffic.matrix && traffic.skew > 0) return skewed_parts(c, ranks, source, count * ranks);
  std::vector<size_t> parts(ranks, count);
  for (int target = 0; traffic.matrix && target < ranks; ++target)
    parts[target] = traffic.matrix->at(source, target) / size_of(c.dtype);
  return parts;
}

}  // namespace

CollectiveShape::CollectiveShape(const Case& c, const Team& team)
    : spec_(c),
      definition_(definition_of(c.op)),
      rank_(team.rank),
      ranks_(team.size()),
      count_(extent_of(c, ranks_).count),
      in_place_(params().in_place),
      sends_from_a_copy_(in_place_ && !params().aliased && is_exchange(c.op)) {
  if (definition_.uneven) {
    exchange_uneven_parts(team);
  } else {
    count_even_parts();
  }
  const size_t input_room = kernels::round_up(bytes(largest_input()) + kGuardBytes, 1024);
  const size_t output_room = kernels::round_up(bytes(largest_output()) + kGuardBytes, 1024);
  second_buffer_ = in_place_ ? std::max(input_room, output_room) : input_room;
  slot_bytes_ = second_buffer_ + (in_place_ ? 0 : output_room) + (sends_from_a_copy_ ? input_room : 0);
}

// The ranks that `rank` sends to, or else those that it receives from.
CollectiveShape::Ranks CollectiveShape::peers_of(int rank, bool as_source) const {
  const auto only = [](int peer) { return Ranks{peer, peer + 1}; };
  const Ranks everyone{0, ranks_};
  const CollectiveParams& own = params();
  switch (definition_.flow) {
    case Flow::AmongAll:
      return everyone;
    case Flow::FromRoot:
    case Flow::ToRoot: {
      const bool on_roots_side = as_source == (definition_.flow == Flow::FromRoot);
      if (!on_roots_side) return only(own.root);
      return rank == own.root ? everyone : Ranks{};
    }
    case Flow::Ring:
      return only((rank + (as_source ? 1 : ranks_ - 1)) % ranks_);
    case Flow::Pairs: {
      const int half = ranks_ / 2;
      const TransferWay way = as_source == (rank < half) ? TransferWay::Forward : TransferWay::Backward;
      const bool takes_part = rank < 2 * half && (own.way == way || own.way == TransferWay::Both);
      return takes_part ? only((rank + half) % (2 * half)) : Ranks{};
    }
    case Flow::None:
      break;
  }
  return {};
}

Piece CollectiveShape::even_piece(int source, int target) const {
  return {source, target, definition_.splits ? target * count_ : 0, definition_.joins ? source * count_ : 0,
          count_};
}

void CollectiveShape::count_even_parts() {
  for (int rank = 0; rank < ranks_; ++rank) {
    const Ranks targets = peers_of(rank, /*as_source=*/true);
    const Ranks sources = peers_of(rank, /*as_source=*/false);
    const auto elements = [&](Ranks peers, bool part_for_each) {
      return count_ * (part_for_each ? peers.end - peers.first : std::min(peers.end - peers.first, 1));
    };
    input_counts_.push_back(elements(targets, definition_.splits));
    output_counts_.push_back(elements(sources, definition_.joins));
    crossing_ += elements(sources, true) - (sources.first <= rank && rank < sources.end ? count_ : 0);
  }
  if (spec_.op == Op::AllReduce) crossing_ = 2 * count_ * (ranks_ - 1);  // reduced once, then shared
}

// Each rank draws what it sends and tells the targets. They answer with where they will put it.
void CollectiveShape::exchange_uneven_parts(const Team& team) {
  struct Notice {
    Piece piece;
    size_t total;  // of the input or the output of the rank that tells
    size_t kept;   // what it sends to itself
  };
  const std::vector<size_t> parts = uneven_parts(spec_, ranks_, rank_, count_);
  std::vector<Notice> notices;
  size_t total = 0;
  for (int target = 0; target < ranks_; total += parts[target++])
    notices.push_back({{rank_, target, total, 0, parts[target]}, 0, parts[rank_]});
  for (Notice& notice : notices) notice.total = total;

  notices = team.all_to_all(notices);
  total = 0;
  for (Notice& notice : notices) {
    notice.piece.output_index = total;
    total += notice.piece.count;
    uneven_received_.push_back(notice.piece);
    input_counts_.push_back(notice.total);
    crossing_ += notice.total - notice.kept;
  }
  for (Notice& notice : notices) notice.total = total;

  for (const Notice& notice : team.all_to_all(notices)) {
    uneven_sent_.push_back(notice.piece);
    output_counts_.push_back(notice.total);
  }
}

std::vector<Piece> CollectiveShape::pieces_to(int target) const {
  if (definition_.uneven) return uneven_received_;
  const Ranks sources = peers_of(target, /*as_source=*/false);
  if (definition_.reduces && sources.end > 0) return {even_piece(kernels::kReducedFromAll, target)};
  std::vector<Piece> pieces;
  for (int source = sources.first; source < sources.end; ++source)
    pieces.push_back(even_piece(source, target));
  return pieces;
}

std::vector<Piece> CollectiveShape::pieces_from(int source) const {
  if (definition_.uneven) return uneven_sent_;
  const Ranks targets = definition_.reduces ? Ranks{} : peers_of(source, /*as_source=*/true);
  std::vector<Piece> pieces;
  for (int target = targets.first; target < targets.end; ++target)
    pieces.push_back(even_piece(source, target));
  return pieces;
}

size_t CollectiveShape::input_offset(int rank) const {
  return in_place_ && definition_.joins && !definition_.splits ? bytes(rank * count_) : 0;
}

size_t CollectiveShape::output_offset(int rank) const {
  if (!in_place_) return second_buffer_;
  return definition_.splits && !definition_.joins ? bytes(rank * count_) : 0;
}

Messages messages_of(const CollectiveShape& shape) {
  const auto moves = [&](const Piece& piece) {
    const bool stays =
        piece.source == piece.target && shape.source_offset(piece) == shape.target_offset(piece);
    return piece.count > 0 && !stays;
  };
  Messages messages;
  for (const Piece& piece : shape.pieces_from(shape.rank())) {
    if (moves(piece))
      messages.sends.push_back({piece.target, shape.source_offset(piece), shape.bytes(piece.count)});
  }
  for (const Piece& piece : shape.pieces_to(shape.rank())) {
    if (moves(piece))
      messages.receives.push_back({piece.source, shape.target_offset(piece), shape.bytes(piece.count)});
  }
  return messages;
}

}  // namespace ringside
