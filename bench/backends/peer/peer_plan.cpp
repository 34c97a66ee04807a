#include "bench/backends/peer/peer_plan.hpp"

#include <algorithm>

namespace ringside {
namespace {

using kernels::kEveryRank;
using kernels::Range;
using kernels::Transfer;

// A rank's slice of the whole buffer, in elements. Slices start on cache lines.
Range<size_t> slice_of(const CollectiveShape& shape, int rank) {
  const size_t grain = 128 / shape.bytes(1);
  const Range<size_t> lines =
      kernels::share_of<size_t>(kernels::ceil_div(shape.count(), grain), shape.ranks(), rank);
  return {std::min(lines.begin * grain, shape.count()), std::min(lines.end * grain, shape.count())};
}

bool fits_packets(const CollectiveShape& shape, int max_blocks) {
  const Op op = shape.spec().op;
  const size_t bytes = shape.bytes(shape.count());
  const bool has_parts = op == Op::AllGather || op == Op::ReduceScatter || op == Op::AllToAll;
  return (op == Op::AllReduce || (has_parts && bytes % kernels::kPacketPayloadBytes == 0)) && bytes > 0 &&
         bytes <= kernels::packet_capacity_bytes(shape.ranks(), max_blocks);
}

kernels::PacketExchange plan_packets(const CollectiveShape& shape, int rank) {
  const Case& c = shape.spec();
  const size_t bytes = shape.bytes(shape.count());
  return {.input = shape.send_offset(rank),
          .input_stride = c.op == Op::ReduceScatter || c.op == Op::AllToAll ? bytes : 0,
          .output = shape.output_offset(rank),
          .output_stride = reduces(c.op) ? 0 : bytes,
          .bytes = bytes,
          .reduces = reduces(c.op),
          .type = c.dtype,
          .op = shape.params().reduce_op};
}

kernels::Reduction plan_reduction(Algorithm algorithm, const CollectiveShape& shape, int rank) {
  const Case& c = shape.spec();
  if (algorithm == Algorithm::TwoShot) {
    const Range<size_t> slice = slice_of(shape, rank);
    return {shape.bytes(slice.begin),
            shape.output_offset(rank) + shape.bytes(slice.begin),
            slice.end - slice.begin,
            slice_of(shape, 0).end,
            c.op == Op::Reduce ? shape.params().root : kEveryRank,
            true,
            c.dtype,
            shape.params().reduce_op};
  }
  const size_t first = c.op == Op::ReduceScatter ? rank * shape.count() : 0;
  return {shape.bytes(first),
          shape.output_offset(rank),
          shape.output_count(rank),
          shape.count(),
          rank,
          false,
          c.dtype,
          shape.params().reduce_op};
}

std::vector<Transfer> transfers_of(Algorithm algorithm, const CollectiveShape& shape, int rank) {
  const Case& c = shape.spec();
  if (algorithm == Algorithm::TwoShot) {  // broadcast: each rank passes on a slice of the root's input
    const Range<size_t> slice = slice_of(shape, rank);
    const size_t start = shape.bytes(slice.begin);
    return {{shape.params().root, kEveryRank, start, shape.output_offset(rank) + start,
             shape.bytes(slice.end - slice.begin)}};
  }
  std::vector<Piece> pieces = algorithm == Algorithm::Pull ? shape.pieces_to(rank) : shape.pieces_from(rank);
  // Each rank starts with a different peer, so that they do not all queue at one link.
  if (std::ssize(pieces) == shape.ranks())
    std::rotate(pieces.begin(), pieces.begin() + rank + 1, pieces.end());
  const bool fans_out = algorithm == Algorithm::Push && (c.op == Op::AllGather || c.op == Op::Broadcast);
  std::vector<Transfer> transfers;
  for (const Piece& piece : pieces) {
    const Transfer transfer{piece.source, fans_out ? kEveryRank : piece.target, shape.source_offset(piece),
                            shape.target_offset(piece), shape.bytes(piece.count)};
    if (transfer.from != transfer.to || transfer.from_offset != transfer.to_offset)
      transfers.push_back(transfer);
    if (fans_out) break;
  }
  return transfers;
}

CopyPlan plan_copy(Algorithm algorithm, const CollectiveShape& shape, int rank) {
  CopyPlan plan{.transfers = transfers_of(algorithm, shape, rank),
                .writes_to_peers = algorithm != Algorithm::Pull};
  if (definition_of(shape.spec().op)
          .uneven) {  // the others' pieces are not known here, but every one is moved
    plan.largest_bytes = shape.bytes(plan.writes_to_peers ? shape.largest_input() : shape.largest_output());
    plan.largest_written_bytes = plan.largest_bytes;
    return plan;
  }
  for (int each = 0; each < shape.ranks(); ++each) {
    size_t read = 0;
    size_t written = 0;
    for (const Transfer& transfer : transfers_of(algorithm, shape, each)) {
      read += transfer.bytes;
      written += transfer.bytes * (transfer.to == kEveryRank ? shape.ranks() : 1);
    }
    plan.largest_bytes = std::max(plan.largest_bytes, read);
    plan.largest_written_bytes = std::max(plan.largest_written_bytes, written);
  }
  return plan;
}

}  // namespace

std::vector<Algorithm> peer_algorithms(const CollectiveShape& shape, int max_blocks) {
  const Op op = shape.spec().op;
  if (op == Op::Barrier) return {Algorithm::Direct};
  std::vector<Algorithm> algorithms;
  if (fits_packets(shape, max_blocks)) algorithms.push_back(Algorithm::Packets);
  if (op == Op::AllReduce && !shape.params().in_place) algorithms.push_back(Algorithm::OneShot);
  if (op != Op::AllReduce) algorithms.push_back(Algorithm::Pull);
  if (!reduces(op)) algorithms.push_back(Algorithm::Push);
  if (op == Op::AllReduce || op == Op::Reduce || op == Op::Broadcast)
    algorithms.push_back(Algorithm::TwoShot);
  return algorithms;
}

PeerPlan plan_for(Algorithm algorithm, const CollectiveShape& shape) {
  const int rank = shape.rank();
  if (algorithm == Algorithm::Direct) return BarrierPlan{};
  if (algorithm == Algorithm::Packets) return plan_packets(shape, rank);
  if (reduces(shape.spec().op)) return plan_reduction(algorithm, shape, rank);
  return plan_copy(algorithm, shape, rank);
}

int64_t peer_link_bytes(Algorithm algorithm, const CollectiveShape& shape) {
  const Case& c = shape.spec();
  const int64_t pairs = int64_t{shape.ranks()} * (shape.ranks() - 1);
  const auto bytes = static_cast<int64_t>(shape.bytes(shape.count()));
  if (algorithm == Algorithm::Packets) {
    return pairs * static_cast<int64_t>(kernels::ceil_div<size_t>(bytes, kernels::kPacketPayloadBytes) *
                                        kernels::kPacketBytes);
  }
  if (algorithm == Algorithm::OneShot) return pairs * bytes;
  if (algorithm != Algorithm::TwoShot || c.op == Op::AllReduce ||
      (c.op == Op::Broadcast && shape.params().in_place)) {
    return shape.least_link_bytes();
  }
  const Range<size_t> roots =
      slice_of(shape, shape.params().root);  // every other slice also travels back to the root
  return shape.least_link_bytes() + bytes - static_cast<int64_t>(shape.bytes(roots.end - roots.begin));
}

}  // namespace ringside
