#include "bench/backends/peer/peer_plan.hpp"

#include <algorithm>
#include <map>

namespace ringside {
namespace {

using kernels::kEveryRank;
using kernels::Range;
using kernels::Transfer;

constexpr size_t kSliceGrainBytes = 128;

// A rank's slice of the whole buffer, in elements. Slices start on cache lines.
Range<size_t> slice_of(const CollectiveShape& shape, int rank) {
  const size_t grain = kSliceGrainBytes / shape.bytes(1);
  const Range<size_t> lines =
      kernels::share_of<size_t>(kernels::ceil_div(shape.count(), grain), shape.ranks(), rank);
  return {std::min(lines.begin * grain, shape.count()), std::min(lines.end * grain, shape.count())};
}

bool uses_packets(Algorithm algorithm) {
  return algorithm == Algorithm::Packets || algorithm == Algorithm::TwoShotPackets;
}

kernels::PacketExchange plan_packets(Algorithm algorithm, const CollectiveShape& shape, int rank) {
  const Case& c = shape.spec();
  const size_t bytes = shape.bytes(shape.count());
  kernels::PacketExchange plan{.input = shape.send_offset(rank),
                               .input_stride = c.op == Op::ReduceScatter || c.op == Op::AllToAll ? bytes : 0,
                               .output = shape.output_offset(rank),
                               .output_stride = reduces(c.op) ? 0 : bytes,
                               .bytes = bytes,
                               .reduces = reduces(c.op),
                               .type = c.dtype,
                               .op = shape.params().reduce_op};
  if (algorithm == Algorithm::TwoShotPackets) {
    plan.bytes = kernels::round_up(kernels::ceil_div<size_t>(bytes, shape.ranks()), kernels::kPacketBytes);
    plan.input_stride = plan.output_stride = plan.bytes;
    plan.gathered_bytes = bytes;
  }
  return plan;
}

bool fits_packets(Algorithm algorithm, const CollectiveShape& shape, int max_blocks) {
  const Op op = shape.spec().op;
  const bool has_parts = op == Op::AllGather || op == Op::ReduceScatter || op == Op::AllToAll;
  if (op != Op::AllReduce && (!has_parts || algorithm != Algorithm::Packets)) return false;
  const kernels::PacketExchange plan = plan_packets(algorithm, shape, shape.rank());
  return plan.bytes > 0 && (!has_parts || plan.bytes % kernels::kPacketBytes == 0) &&
         plan.bytes <= kernels::packet_capacity_bytes(shape.ranks(), max_blocks, plan.trips());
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

std::vector<Algorithm> peer_algorithms(const CollectiveShape& shape, int max_blocks, bool has_packets) {
  const Op op = shape.spec().op;
  if (op == Op::Barrier) return {Algorithm::Direct};
  std::vector<Algorithm> algorithms;
  for (const Algorithm algorithm : {Algorithm::Packets, Algorithm::TwoShotPackets}) {
    if (has_packets && fits_packets(algorithm, shape, max_blocks)) algorithms.push_back(algorithm);
  }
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
  if (uses_packets(algorithm)) return plan_packets(algorithm, shape, rank);
  if (reduces(shape.spec().op)) return plan_reduction(algorithm, shape, rank);
  return plan_copy(algorithm, shape, rank);
}

void add_loads_of_rank(LinkLoads& loads, Algorithm algorithm, const CollectiveShape& shape, int rank) {
  if (algorithm == Algorithm::Direct) return;
  const auto write = [&](int to, size_t bytes, int but_not = kEveryRank) {
    for (int peer = 0; peer < shape.ranks(); ++peer) {
      if ((to == kEveryRank || to == peer) && peer != but_not) loads.add(rank, peer, bytes);
    }
  };
  if (uses_packets(algorithm)) {
    const kernels::PacketExchange plan = plan_packets(algorithm, shape, rank);
    write(kEveryRank, plan.trips() * kernels::round_up(plan.bytes, kernels::kPacketBytes));
  } else if (reduces(shape.spec().op)) {
    const kernels::Reduction plan = plan_reduction(algorithm, shape, rank);
    for (int peer = 0; peer < shape.ranks(); ++peer) loads.add(peer, rank, shape.bytes(plan.count));
    write(plan.to, shape.bytes(plan.count));
  } else {
    for (const Transfer& transfer : transfers_of(algorithm, shape, rank)) {
      loads.add(transfer.from, rank, transfer.bytes);
      write(transfer.to, transfer.bytes,
            transfer.from_offset == transfer.to_offset ? transfer.from : kEveryRank);
    }
  }
}

std::vector<Algorithm> lightest_on_links(std::vector<Algorithm> algorithms, const CollectiveShape& shape) {
  if (definition_of(shape.spec().op).uneven) return algorithms;  // they all move the same pieces
  std::map<Algorithm, LinkLoads> loads;
  for (const Algorithm algorithm : algorithms) {
    LinkLoads& own = loads.emplace(algorithm, shape.ranks()).first->second;
    for (int rank = 0; rank < shape.ranks(); ++rank) add_loads_of_rank(own, algorithm, shape, rank);
  }
  const auto keep_least = [&](auto bytes_of, size_t slack_bytes) {
    const int64_t most =
        bytes_of(std::ranges::min(algorithms, {}, bytes_of)) + static_cast<int64_t>(slack_bytes);
    std::erase_if(algorithms, [&](Algorithm algorithm) { return bytes_of(algorithm) > most; });
  };
  const size_t rounding_bytes = 2 * kSliceGrainBytes * shape.ranks();  // slices are not quite equal
  keep_least([&](Algorithm algorithm) { return loads.at(algorithm).busiest_port(); }, rounding_bytes);
  keep_least([&](Algorithm algorithm) { return loads.at(algorithm).total().sent; },
             rounding_bytes * shape.ranks());
  return algorithms;
}

}  // namespace ringside
