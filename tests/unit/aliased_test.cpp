// An exchange in place with no copy: its data survives any order of the pieces, and damage still shows.
#include <gtest/gtest.h>

#include <cstring>

#include "bench/ops/workload.hpp"

namespace ringside {
namespace {

TEST(Aliased, NeedsNoCopyAndShowsDamage) {
  constexpr int kRanks = 3;
  const auto device = make_host_device(1);
  for (const Op op : {Op::AllToAll, Op::SendRecv}) {
    const Case c{.op = op, .size_bytes = 4800, .own = CollectiveParams{.in_place = true, .aliased = true}};
    const CollectiveShape shape(c, {0, {0, 1, 2}});
    std::vector<std::unique_ptr<Workload>> ranks;
    std::vector<std::vector<std::byte>> slots;
    for (int rank = 0; rank < kRanks; ++rank) {
      EXPECT_EQ(shape.send_offset(rank), shape.output_offset(rank));
      ranks.push_back(make_workload(c, {rank, {0, 1, 2}, {0, 0, 0}}, *device));
      ranks[rank]->fill(slots.emplace_back(shape.slot_bytes()).data(), 1);
    }
    EXPECT_FALSE(shape.sends_from_a_copy() || ranks[0]->outline().destroys_input);
    for (int rank = 0; rank < kRanks; ++rank) {
      for (const Piece& piece : shape.pieces_to(rank)) {
        std::memmove(&slots[rank][shape.target_offset(piece)],
                     &slots[piece.source][shape.source_offset(piece)], shape.bytes(piece.count));
      }
    }
    slots[2][4799] ^= std::byte{0x40};
    for (int rank = 0; rank < kRanks; ++rank) {
      kernels::Mismatch mismatch{};
      ranks[rank]->check(slots[rank].data(), 1, &mismatch);
      EXPECT_EQ(mismatch.count, rank == 2 ? 1 : 0);
    }
  }
}

}  // namespace
}  // namespace ringside
