// The kernels' arithmetic, on the host.
#include <gtest/gtest.h>

#include <cmath>
#include <map>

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

TEST(ExchangeWork, BlocksTileTheUnitsAndNameTheirTokens) {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const Case c{.own = ExpertParams{.model = {8 + 8 * static_cast<int>(random.below(1200)), 8, 2},
                                     .tokens = 1 + static_cast<int>(random.below(300))}};
    const ExpertShape shape = expert_shape(c, 2, 0);
    const int blocks = exchange_blocks(shape, 1 + static_cast<int>(random.below(132)));
    for (const int channels : {kDispatchChunkChannels, kCombineChunkChannels}) {
      const ExchangeWork work({shape}, channels, blocks);
      const int chunks = (shape.hidden + channels - 1) / channels;
      int next = 0;
      for (int block = 0; block < blocks; ++block) {
        const BlockShare share = work.share(block);
        ASSERT_EQ(share.units.begin, next);
        ASSERT_GT(next = share.units.end, share.units.begin);
        ASSERT_EQ(share.tokens.begin, share.units.begin / chunks);
        ASSERT_EQ(share.tokens.end, (next - 1) / chunks + 1);
      }
      ASSERT_EQ(next, shape.tokens * chunks);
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
  for (const int ranks : {1, 2, 3, 8, 64}) {
    for (const int max_blocks : {1, 16, 132, kMaxBlocks}) {
      const size_t mailbox = packets_per_mailbox(ranks, max_blocks);
      ASSERT_LE(mailbox * ranks * max_blocks, kPacketsPerParity);
      for (size_t bytes = packet_capacity_bytes(ranks, max_blocks); bytes > 0; bytes = bytes * 2 / 3) {
        const Geometry geometry = spread_packets(bytes, ranks, max_blocks);
        ASSERT_LE(geometry.blocks, max_blocks);
        ASSERT_LE(geometry.threads, kHalfSmThreads);
        for (int block = 0; block < geometry.blocks; ++block) {
          const Range<size_t> own = share_of<size_t>((bytes + 7) / 8, geometry.blocks, block);
          ASSERT_TRUE(own.end > own.begin && own.end - own.begin <= mailbox) << ranks << " " << bytes;
        }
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
    for (size_t i = 0; i < plan.bytes; ++i) {
      for (int sender = 0; sender < shape_.ranks(); ++sender) {
        const size_t from = shape_.send_offset(sender) + rank * plan.input_stride + i;
        heaps_[rank].at(plan.output + sender * plan.output_stride + i) =
            plan.reduces ? sum(from) : before_[sender].at(from);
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
    for (const Algorithm algorithm : peer_algorithms(shape, 16)) {
      SCOPED_TRACE(testing::Message() << name_of(c.op) << " " << name_of(algorithm) << ", trial " << trial);
      HostHeaps heaps(shapes);
      for (int rank = 0; rank < ranks; ++rank)
        std::visit([&](const auto& plan) { heaps.run(rank, plan); }, plan_for(algorithm, shapes[rank]));
      ASSERT_TRUE(heaps.outputs_are_right());
      ASSERT_GE(peer_link_bytes(algorithm, shape), shape.least_link_bytes());
      if (algorithm != Algorithm::Packets) {
        ASSERT_EQ(heaps.link_bytes, peer_link_bytes(algorithm, shape));
      }
      ++tried[algorithm];
    }
  }
  EXPECT_EQ(tried.size(), 6);
}

}  // namespace
}  // namespace ringside::kernels
