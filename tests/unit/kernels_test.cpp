// The kernels' arithmetic, on the host.
#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "bench/backends/peer/expert_loads.hpp"
#include "bench/backends/peer/peer_plan.hpp"
#include "bench/ops/expert/reference.hpp"
#include "bench/ops/random.hpp"
#include "kernels/expert/exchange.hpp"
#include "kernels/verify/collective_tasks.hpp"
#include "tests/unit/teams.hpp"

namespace ringside::kernels {
namespace {

TEST(SmallFloats, RoundToNearestEvenAndSaturate) {
  const auto e4m3 = [](float value) { return encode_float(value, e4m3_format()); };
  EXPECT_EQ(e4m3(1), 0x38);
  EXPECT_EQ(e4m3(-448), 0xfe);
  EXPECT_EQ(e4m3(1e6F), 0x7e);
  EXPECT_EQ(e4m3(17), e4m3(16));
  EXPECT_EQ(e4m3(19), e4m3(20));
  EXPECT_EQ(e4m3(0x1p-9F), 1);
  EXPECT_EQ(e4m3(0x1p-10F), 0);
  EXPECT_EQ(e4m3(0x1.1p-10F), 1);
  EXPECT_EQ(encode_float(1, e5m2_format()), 0x3c);
  EXPECT_EQ(encode_float(-2, f16_format()), 0xc000);
  EXPECT_EQ(encode_float(257, bf16_format()), 0x4380);
  EXPECT_EQ(to_bf16(259), 0x4382);
}

TEST(Fp8Scale, FollowsBothRules) {
  EXPECT_EQ(fp8_scale(896, ScaleRule::Exact).scale, 2);
  EXPECT_EQ(fp8_scale(896, ScaleRule::Exact).multiplier, 0.5);
  EXPECT_EQ(fp8_scale(0, ScaleRule::Exact).scale, 1e-4F / 448);
  EXPECT_EQ(fp8_scale(900, ScaleRule::PowerOfTwo).scale, 4);
  EXPECT_EQ(fp8_scale(900, ScaleRule::PowerOfTwo).multiplier, 0.25);
  EXPECT_EQ(fp8_scale(100, ScaleRule::PowerOfTwo).scale, 0.25);
}

TEST(Fp8Scale, LieByExpertBlockAndRowOrByRowAndBlock) {
  Case c{.own = ExpertParams{.model = {264, 6, 2}, .tokens = 5, .dispatch_dtype = DispatchType::Fp8E4m3}};
  const ExpertShape by_expert = expert_shape(c, 2, 0);  // 10 rows to an expert, and 3 blocks to a row
  EXPECT_EQ(by_expert.first_scale(2 * 10 + 7) + 1 * by_expert.scale_stride(), (2 * 3 + 1) * 10 + 7);
  c.edit<ExpertParams>().layout = ExpertLayout::Flat;
  const ExpertShape flat = expert_shape(c, 2, 0);
  EXPECT_EQ(flat.first_scale(7) + 1 * flat.scale_stride(), 7 * 3 + 1);
}

TEST(Divisor, IsExactOverTheRangesThatTheKernelsUse) {
  for (int divisor = 1; divisor <= kMaxExperts; ++divisor) {
    for (int value = 0; value < kMaxExperts; ++value)
      ASSERT_EQ(Divisor(divisor).into(value), value / divisor);
  }
  for (int chunks = 1; chunks <= 256; ++chunks) {
    for (const int units : {8192 * chunks - 1, 8192 * chunks, 4097 * chunks - 1}) {
      ASSERT_EQ(Divisor(chunks).into(units), units / chunks);
    }
  }
}

TEST(ExchangeWork, EveryUnitHasOneBlockWhichNamesItsToken) {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const Case c{.own = ExpertParams{.model = {8 + 8 * static_cast<int>(random.below(1200)), 8, 2},
                                     .tokens = 1 + static_cast<int>(random.below(300))}};
    const ExpertShape shape = expert_shape(c, 2, 0);
    const int blocks = exchange_blocks(shape, 1 + static_cast<int>(random.below(132)));
    for (const int channels : {kDispatchChunkChannels, kCombineChunkChannels}) {
      const ExchangeWork work({shape}, channels, blocks);
      const int chunks = (shape.hidden + channels - 1) / channels;
      std::vector<int> owners(static_cast<size_t>(shape.tokens) * chunks);
      for (int block = 0; block < blocks; ++block) {
        const BlockShare share = work.share(block);
        ASSERT_GT(share.units.end, share.units.begin);
        ASSERT_EQ(share.tokens.begin, share.units.begin / chunks);
        ASSERT_EQ(share.tokens.end, (share.units.end - 1) / chunks + 1);
        for (int unit = share.own_from(share.units.begin); unit < share.units.end; unit += share.crew)
          ++owners.at(unit);
      }
      ASSERT_EQ(std::ranges::count(owners, 1), owners.size());
    }
  }
}

TEST(ExchangeWorkspace, GrowsWithRanksTokensAndHiddenAndNotWithExperts) {
  const auto bytes = [](int experts) {
    return place_workspace(expert_shape({.own = ExpertParams{.model = {7168, experts, 8}}}, 8, 0), 0).end;
  };
  const size_t rows = size_t{8} * 128 * 7168 * 2;
  EXPECT_LT(bytes(256), rows + rows / 100);
  EXPECT_LT(bytes(1024), rows + rows / 100);
}

TEST(Packets, EveryBlockHasSomeAndNoneOverflowsItsMailbox) {
  for (const int ranks : {1, 2, 3, 8, kMaxRanks}) {
    for (const auto& [max_blocks, trips] : {std::pair{1, 1}, {16, 2}, {132, 1}, {132, 2}, {kMaxBlocks, 2}}) {
      const size_t mailbox = packets_per_mailbox(ranks, max_blocks);
      ASSERT_LE(mailbox * ranks * max_blocks, kPacketsPerParity);
      for (size_t bytes = packet_capacity_bytes(ranks, max_blocks, trips); bytes > 0; bytes = bytes * 2 / 3) {
        const Geometry geometry = spread_packets(bytes, ranks, max_blocks, trips);
        ASSERT_LE(geometry.blocks, max_blocks);
        ASSERT_TRUE(geometry.threads >= ranks && geometry.threads <= kHalfSmThreads);
        const size_t lines = ceil_div(bytes, kPacketBytes * kPacketsPerLine);
        ASSERT_GE(lines, geometry.blocks) << ranks << " " << bytes;
        ASSERT_LE(ceil_div<size_t>(lines, geometry.blocks) * kPacketsPerLine * trips, mailbox)
            << ranks << " " << bytes;
      }
    }
  }
}

TEST(Epochs, SkipZeroAndKeepAlternating) {
  EXPECT_EQ(next_epoch(0), 1);
  EXPECT_EQ(next_epoch(UINT32_MAX - 1), UINT32_MAX);
  EXPECT_EQ(next_epoch(UINT32_MAX), 2);
}

double decode(uint64_t bits, DataType type) {
  for (int value = -300; value <= 300; ++value) {
    if (float_bits(value, type) == bits) return value;
  }
  return std::nan("");
}

TEST(Pattern, PartialSumsAndProductsAreExactInNarrowTypesAtAnyRankCount) {
  for (const DataType type : {DataType::Bf16, DataType::Fp8E4m3, DataType::Fp8E5m2}) {
    for (const int ranks : {1, 3, 8, 100}) {
      for (const ReduceOp op : {ReduceOp::Sum, ReduceOp::Prod}) {
        const Pattern pattern(type, 5, op, ranks);
        for (uint64_t index = 0; index < 10; ++index) {
          double result = op == ReduceOp::Sum ? 0 : 1;
          double reach = result;  // no partial result, in any order, is larger
          for (int rank = 0; rank < ranks; ++rank) {
            const double input = decode(pattern.input_bits(rank, index), type);
            result = op == ReduceOp::Sum ? result + input : result * input;
            reach = op == ReduceOp::Sum ? reach + std::abs(input) : reach * std::abs(input);
          }
          ASSERT_LE(reach, 1 << exact_bits(type));
          ASSERT_EQ(float_bits(result, type), pattern.reduced_bits(index));
        }
      }
    }
  }
}

// Carries out every rank's plan on heaps of bytes, as the kernels' headers say that they do.
class HostHeaps {
 public:
  explicit HostHeaps(const std::vector<CollectiveShape>& shapes)
      : shapes_(shapes), shape_(shapes[0]), heaps_(shapes.size(), std::vector<uint8_t>(shape_.slot_bytes())) {
    const CollectiveShape& shape = shape_;
    for (int rank = 0; rank < shape.ranks(); ++rank) {
      for (size_t i = 0; i < shape.input_count(rank); ++i) {
        heaps_[rank][shape.input_offset(rank) + i] = heaps_[rank][shape.send_offset(rank) + i] =
            input(rank, i);
      }
    }
    before_ = heaps_;
  }

  void run(int /*rank*/, const BarrierPlan& /*plan*/) {}

  void run(int rank, const PacketExchange& plan) {
    EXPECT_EQ(plan.input, shape_.send_offset(rank));
    link_bytes += plan.trips() * round_up(plan.bytes, kPacketBytes) * (shape_.ranks() - 1);
    for (int part = 0; part < shape_.ranks(); ++part) {
      // A reduction that is not gathered leaves only this rank's part.
      if (plan.reduces && plan.trips() == 1 && part != rank) continue;
      for (size_t i = 0; i < plan.bytes; ++i) {
        const size_t place = part * plan.output_stride + i;
        if (plan.trips() == 2 && place >= plan.gathered_bytes) break;
        heaps_[rank].at(plan.output + place) =
            plan.reduces ? sum(plan.input + part * plan.input_stride + i)
                         : before_[part].at(shape_.send_offset(part) + rank * plan.input_stride + i);
      }
    }
  }

  void run(int rank, const Reduction& plan) {
    EXPECT_LE(plan.count, plan.largest_count);
    link_bytes += plan.count * (shape_.ranks() - 1);
    for (size_t i = 0; i < plan.count; ++i)
      write(rank, plan.to, plan.output + i, sum(plan.input + i), plan.writes_to_peers);
  }

  void run(int rank, const CopyPlan& plan) {
    size_t bytes = 0;
    for (const Transfer& t : plan.transfers) bytes += t.bytes;
    EXPECT_LE(bytes, plan.largest_bytes);
    for (const Transfer& t : plan.transfers) {
      link_bytes += t.from == rank ? 0 : t.bytes;
      if (t.to == kEveryRank && t.from != rank && t.from_offset == t.to_offset) link_bytes -= t.bytes;
      for (size_t i = 0; i < t.bytes; ++i)
        write(rank, t.to, t.to_offset + i, before_[t.from].at(t.from_offset + i), plan.writes_to_peers);
    }
  }

  [[nodiscard]] bool outputs_are_right() const {
    bool right = true;
    for (int rank = 0; rank < shape_.ranks(); ++rank) {
      for (const Piece& piece : shapes_[rank].pieces_to(rank)) {
        for (size_t i = 0; i < piece.count; ++i) {
          const size_t from = piece.source_index + i;
          right &= heaps_[rank][shape_.output_offset(rank) + piece.output_index + i] ==
                   (piece.source == kReducedFromAll ? sum(from) : input(piece.source, from));
        }
      }
    }
    return right;
  }

  size_t link_bytes = 0;

 private:
  static uint8_t input(int rank, size_t index) { return mix(rank, index) | 1; }

  [[nodiscard]] uint8_t sum(size_t offset) const {
    uint8_t total = 0;
    for (const auto& heap : before_) total += heap.at(offset);
    return total;
  }

  void write(int writer, int to, size_t offset, uint8_t value, bool fenced) {
    for (int rank = 0; rank < shape_.ranks(); ++rank) {
      if (to != kEveryRank && to != rank) continue;
      heaps_[rank].at(offset) = value;
      link_bytes += rank == writer ? 0 : 1;
      if (rank != writer && !fenced) ADD_FAILURE() << "a write to a peer is never published";
    }
  }

  const std::vector<CollectiveShape>& shapes_;  // each rank's own
  const CollectiveShape& shape_;
  std::vector<std::vector<uint8_t>> heaps_;
  std::vector<std::vector<uint8_t>> before_;
};

TEST(PeerPlans, EveryAlgorithmGivesTheRightOutputAndSendsTheBytesThatItReports) {
  Random random(2);
  std::vector<Op> collectives;
  for (size_t row = 0; row < op_types().size(); ++row) {
    if (op_types()[row].collective) collectives.push_back(static_cast<Op>(row));
  }
  std::map<Algorithm, int> tried;
  for (int trial = 0; trial < 400; ++trial) {
    const int ranks = 1 + static_cast<int>(random.below(9));
    const Case c{.op = collectives[trial % collectives.size()],
                 .count = random.below(70) * (random.below(2) == 0 ? 8 : 7),
                 .dtype = DataType::U8,
                 .own = CollectiveParams{.root = static_cast<int>(random.below(ranks)),
                                         .in_place = random.below(2) == 0 &&
                                                     collectives[trial % collectives.size()] <= Op::Barrier,
                                         .way = static_cast<TransferWay>(random.below(3))}};
    const auto shapes = on_every_rank(ranks, [&](const Team& team) { return CollectiveShape(c, team); });
    const CollectiveShape& shape = shapes[0];
    for (const Algorithm algorithm : peer_algorithms(shape, 16, /*has_packets=*/true)) {
      SCOPED_TRACE(testing::Message() << name_of(c.op) << " " << name_of(algorithm) << ", trial " << trial);
      HostHeaps heaps(shapes);
      for (int rank = 0; rank < ranks; ++rank)
        std::visit([&](const auto& plan) { heaps.run(rank, plan); }, plan_for(algorithm, shapes[rank]));
      ASSERT_TRUE(heaps.outputs_are_right());
      LinkLoads loads(ranks);
      for (int rank = 0; rank < ranks; ++rank) add_loads_of_rank(loads, algorithm, shapes[rank], rank);
      ASSERT_GE(loads.total().sent, shape.least_link_bytes());
      ASSERT_EQ(loads.total().sent, heaps.link_bytes);
      ++tried[algorithm];
    }
  }
  EXPECT_EQ(tried.size(), 7);
}

CollectiveShape shape_of(Op op, int ranks, int64_t bytes) {
  const Case c{.op = op, .count = bytes, .dtype = DataType::U8};
  return on_every_rank(ranks, [&](const Team& team) { return CollectiveShape(c, team); })[0];
}

TEST(PeerPlans, TheBusiestPortChoosesTheAlgorithms) {
  using Algorithms = std::vector<Algorithm>;
  constexpr int64_t kBytes = 1 << 20;
  const auto lightest = [&](Op op, int ranks, int64_t bytes) {
    const CollectiveShape shape = shape_of(op, ranks, bytes);
    return lightest_on_links(peer_algorithms(shape, 16, /*has_packets=*/true), shape);
  };
  EXPECT_EQ(lightest(Op::Broadcast, 8, kBytes), Algorithms{Algorithm::TwoShot});
  EXPECT_EQ(lightest(Op::Reduce, 8, kBytes), Algorithms{Algorithm::TwoShot});
  EXPECT_EQ(lightest(Op::Broadcast, 2, kBytes), (Algorithms{Algorithm::Pull, Algorithm::Push}));
  EXPECT_EQ(lightest(Op::AllReduce, 7, kBytes + 1),
            (Algorithms{Algorithm::TwoShotPackets, Algorithm::TwoShot}));
  EXPECT_EQ(lightest(Op::AllGather, 8, kBytes / 8),
            (Algorithms{Algorithm::Packets, Algorithm::Pull, Algorithm::Push}));

  const auto port_bytes = [&](Algorithm algorithm) {
    LinkLoads loads(8);
    for (int rank = 0; rank < 8; ++rank)
      add_loads_of_rank(loads, algorithm, shape_of(Op::Broadcast, 8, kBytes), rank);
    return loads.busiest_port();
  };
  EXPECT_EQ(port_bytes(Algorithm::Pull), 7 * kBytes);
  EXPECT_EQ(port_bytes(Algorithm::TwoShot), 7 * kBytes / 4);
}

TEST(PeerPlans, PacketsNeedStoresThatArriveWhole) {
  EXPECT_EQ(peer_algorithms(shape_of(Op::AllReduce, 4, 1024), 16, /*has_packets=*/false),
            (std::vector{Algorithm::OneShot, Algorithm::TwoShot}));
}

// Rank 1 of 4, with two experts each. Its tokens choose {0, 1}, {5, 6} and {3, masked}.
ExpertWork three_tokens() {
  return {expert_shape({.own = ExpertParams{.model = {64, 8, 2}, .tokens = 3}}, 4, 1), {0, 1, 5, 6, 3, -1}};
}

TEST(ExpertLoads, WithinADomainMatchAHandCalculation) {
  const int rows = 3 * 128;                            // to ranks 0, 2 and 3
  const int tables = 3 * (8 * 4 + 3 * 2 * 4) + 4 * 4;  // counts and choices for each peer, and four weights
  const LinkLoads loads = loads_in_domain(three_tokens());
  EXPECT_EQ(loads.total().sent, 2 * rows + tables);
  EXPECT_EQ(loads.busiest_port(), rows + tables);
  EXPECT_EQ(loads.total().network_sent, 0);
}

TEST(ExpertLoads, ATokenCrossesTheNetworkOnceForEachHost) {
  const RankLoad total = loads_across_domains(three_tokens(), 2).total();
  const int64_t parcel = 128 + 128 + (128 + 128);  // counts, lists and one entry
  EXPECT_EQ(total.network_sent, parcel + 128);
  // Ranks 0 and 2 are not on rank 1's rail. Each fetches three counts and a token, and answers with its
  // routes.
  EXPECT_EQ(total.sent, 2 * (3 * 4 + (2 + 2 * 8 + 4 + 128) + 128) + 3 * 4);
}

}  // namespace
}  // namespace ringside::kernels
