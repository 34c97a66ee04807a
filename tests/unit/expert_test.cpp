// Routing, the byte rules, and whether the checks catch what goes wrong in an exchange.
#include "bench/ops/expert/expert.hpp"

#include <gtest/gtest.h>

#include <set>

#include "bench/backends/transport.hpp"
#include "bench/ops/expert/reference.hpp"
#include "tests/unit/teams.hpp"

namespace ringside {
namespace {

using Kind = Routing::Kind;

Case case_of(ExpertParams own, int64_t seed = 1) {
  return {.op = Op::ExpertParallel, .seed = seed, .own = std::move(own)};
}

std::vector<int32_t> experts_in(const Choices& choices) {
  std::vector<int32_t> ids;
  for (const kernels::Term& choice : choices) ids.push_back(choice.expert);
  return ids;
}

// Each rank's experts, as [token][top_k].
std::vector<std::vector<int32_t>> routed(const Case& c, int ranks) {
  return on_every_rank(ranks, [&](const Team& team) { return experts_in(route_tokens(c, team)[0]); });
}

std::vector<int> loads(const ExpertParams& own, int ranks) {
  std::vector<int> counts(own.model.experts);
  for (const std::vector<int32_t>& ids : routed(case_of(own), ranks)) {
    for (const int id : ids) counts.at(id) += 1;
  }
  return counts;
}

TEST(Routing, ASeedGivesTheseChoicesOnEveryStandardLibrary) {
  const auto first = [](Routing routing) {
    return routed(case_of({.model = {8, 16, 3}, .tokens = 2, .routing = std::move(routing)}, 42), 2)[1];
  };
  EXPECT_EQ(first({}), (std::vector<int32_t>{6, 12, 9, 2, 13, 6}));
  EXPECT_EQ(first({Kind::Zipf, 1.2}), (std::vector<int32_t>{2, 15, 11, 2, 5, 11}));
  EXPECT_EQ(first({Kind::GroupLimited, 0, 4, 2}), (std::vector<int32_t>{4, 14, 12, 8, 5, 6}));
}

TEST(Routing, ATokensExpertsDifferAndComeFromItsGroups) {
  for (const Routing& routing : {Routing{}, Routing{Kind::Zipf, 4}, Routing{Kind::GroupLimited, 0, 8, 2}}) {
    const auto ids = routed(case_of({.model = {8, 64, 8}, .tokens = 200, .routing = routing}), 1)[0];
    for (auto token = ids.begin(); token != ids.end(); token += 8) {
      std::set<int> groups;
      std::for_each(token, token + 8, [&](int id) { groups.insert(id / 8); });
      ASSERT_EQ(std::set(token, token + 8).size(), 8);
      ASSERT_LE(groups.size(), routing.kind == Kind::GroupLimited ? 2 : 8);
    }
  }
}

TEST(Routing, LoadsFollowTheirWeights) {
  ExpertParams c{.model = {8, 4, 1}, .tokens = 8000};
  c.routing = {.kind = Kind::Counts,
               .recorded = std::make_shared<NumberTable>(NumberTable{4, {10, 0, 30, 60}})};
  EXPECT_NEAR(loads(c, 1)[0], 800, 100);
  EXPECT_EQ(loads(c, 1)[1], 0);
  EXPECT_NEAR(loads(c, 1)[3], 4800, 150);
  c.routing = {Kind::HotRank, 3};
  EXPECT_NEAR(loads(c, 2)[0], 6000, 200);
  EXPECT_NEAR(loads(c, 2)[3], 2000, 200);
  c.routing = {Kind::Zipf, 1};
  std::vector<int> sorted = loads(c, 1);
  std::sort(sorted.begin(), sorted.end());
  EXPECT_NEAR(sorted[3], 8000 * 12 / 25.0, 150);
  EXPECT_NEAR(sorted[0], 8000 * 3 / 25.0, 100);
}

TEST(Routing, RecordedLoadsKeepTheirSkewWhenATokenTakesSeveralExperts) {
  ExpertParams c{.model = {8, 4, 2}, .tokens = 8000};
  const auto recorded = [&](std::vector<int64_t> counts) {
    c.routing = {.kind = Kind::Counts,
                 .recorded = std::make_shared<NumberTable>(NumberTable{4, std::move(counts)})};
    return loads(c, 1);
  };
  EXPECT_NEAR(recorded({900, 367, 367, 366})[0], 7200, 100);
  EXPECT_EQ(recorded({100, 1, 1, 0})[0], 8000);  // no more than once a token
  EXPECT_NEAR(recorded({100, 1, 1, 0})[1], 4000, 150);
}

// A backend that kept anything from the round before would otherwise pass.
TEST(Routing, EachRoundOfValidationGivesEveryTokenOtherExpertsAndWeights) {
  const Case c = case_of({.model = {8, 64, 4}, .tokens = 100, .routing = {Kind::Zipf, 2}});
  const std::vector<Choices> rounds = route_tokens(c, lone_rank());
  ASSERT_EQ(rounds.size(), 3);
  for (size_t round = 1; round < rounds.size(); ++round) {
    const Choices& before = rounds[round - 1];
    int whole_tokens_masked = 0;
    for (size_t first = 0; first < before.size(); first += 4) {
      const Choices token(&rounds[round][first], &rounds[round][first] + 4);
      const Choices earlier(&before[first], &before[first] + 4);
      EXPECT_NE(experts_in(token), experts_in(earlier));
      EXPECT_NE(token[0].weight, earlier[0].weight);
      std::set<int> experts;
      for (const Selection& selection : selections_of(token, 4))
        EXPECT_TRUE(selection.term.expert < 64 && experts.insert(selection.term.expert).second);
      whole_tokens_masked += experts.empty() ? 1 : 0;
    }
    EXPECT_EQ(whole_tokens_masked, 1);
    EXPECT_NEAR(std::ranges::count(experts_in(rounds[round]), -1), 24, 15);
  }
}

// A fault that needs the peak load must meet changing data too.
TEST(Routing, EveryRoundHasOneRankAsHotAsTheCaseAsks) {
  const Case c = case_of({.model = {8, 64, 2}, .tokens = 500, .routing = {Kind::HotRank, 12}});
  const auto rounds_by_rank = on_every_rank(4, [&](const Team& team) { return route_tokens(c, team); });
  for (size_t round = 0; round < 3; ++round) {
    std::vector<double> arriving(4);
    for (const std::vector<Choices>& rounds : rounds_by_rank) {
      for (const Selection& selection : selections_of(rounds[round], 2))
        ++arriving[selection.term.expert / 16];
    }
    EXPECT_NEAR(arriving[round] / std::accumulate(arriving.begin(), arriving.end(), 0.0), 12 / 15.0, 0.03);
  }
}

TEST(Routing, ASlotThatIsMaskedInOneRoundCarriesDataInAnother) {
  const Case c = case_of({.model = {8, 64, 32}, .tokens = 1, .masked = 0.5});
  const std::vector<Choices> rounds = route_tokens(c, lone_rank());
  int unmasked_later = 0;
  for (size_t slot = 0; slot < 32; ++slot)
    unmasked_later += rounds[0][slot].expert < 0 && rounds[1][slot].expert >= 0 ? 1 : 0;
  EXPECT_NEAR(unmasked_later, 8, 5);
}

// Four ranks with two experts each; ranks 0 and 1 share a host. The tokens go, by rank:
//   rank 0: {0, 1, 2} to 0, 0, 1   {4, 5, masked} to 2, 2       rank 3: {7, 0, 1} to 3, 0, 0
// That is 8 selections and 5 distinct rows: 2 stay on their rank, 1 on its host, and 2 leave it.
TEST(Bytes, MatchAHandCalculation) {
  ExpertParams c{.model = {136, 8, 3}, .tokens = 2, .dispatch_dtype = DispatchType::Fp8E4m3};
  const std::vector<Choices> routing{{{0}, {1}, {2}, {4}, {5}, {-1}}, {}, {}, {{7}, {0}, {1}}};
  const auto listed = [](const PhaseBytes& b) {
    return std::vector{b.selected, b.deduplicated, b.own_rank, b.same_host, b.other_hosts};
  };
  const auto rows = [](int64_t bytes, std::vector<int64_t> counts) {
    for (int64_t& count : counts) count *= bytes;
    return counts;
  };
  constexpr int64_t kFp8Row = 136 + 2 * 4;  // two scales, the second for a partial block
  constexpr int64_t kBf16Row = 272;
  const auto count_bytes = [&] {
    return on_every_rank({0, 0, 2, 2}, [&](const Team& team) {
      const kernels::ExpertShape shape = expert_shape(case_of(c), 4, team.rank);
      return expert_volume(shape, team,
                           arriving_selections(shape, team, selections_of(routing[team.rank], 3)));
    })[0];
  };
  Volume volume = count_bytes();
  EXPECT_EQ(listed(volume.phases[kDispatch]), rows(kFp8Row, {8, 5, 2, 1, 2}));
  EXPECT_EQ(listed(volume.phases[kCombine]), rows(kBf16Row, {8, 5, 2, 1, 2}));
  EXPECT_EQ(volume.least_link_bytes, 3 * (kFp8Row + kBf16Row));
  EXPECT_EQ(volume.imbalance, 2);  // rank 0 has 4 selections, and the mean is 2
  EXPECT_EQ(volume.memory_bytes, 2 * 2 * kBf16Row + 4 * (kFp8Row + kBf16Row));

  c.combine = CombineMode::DirectSend;
  volume = count_bytes();
  EXPECT_EQ(listed(volume.phases[kCombine]), rows(kBf16Row, {8, 8, 3, 1, 4}));
}

// A whole exchange on one rank, which a test may tamper with.
class OneRank {
 public:
  using Tamper = std::function<void(std::byte* slot, const kernels::ExpertTensors& at)>;

  explicit OneRank(Case c) : case_(std::move(c)) {}

  // The tensor that was found wrong, or an empty string.
  std::string wrong_tensor(const Tamper& before_dispatch, const Tamper& before_combine) {
    const auto device = make_host_device(1);
    const Team team = lone_rank();
    const auto workload = make_workload(case_, team, *device);
    const Request request{case_, team, workload->outline().work, *device, workload->outline().slot_bytes};
    const Buffer memory = device->allocate(request.slots_bytes + packed_workspace_bytes(request.work));
    const auto to_self = [](std::byte* base, const Messages& messages) {
      for (size_t i = 0; i < messages.sends.size(); ++i)
        std::memcpy(base + messages.receives[i].offset, base + messages.sends[i].offset,
                    messages.sends[i].bytes);
    };
    const auto operation = make_packed_exchange(request, {memory.get(), to_self});
    const kernels::ExpertTensors at = place_tensors(expert_shape(case_, 1, 0));
    workload->fill(memory.get(), 0);
    if (before_dispatch) before_dispatch(memory.get(), at);
    operation->enqueue(kDispatch, 0);
    workload->before_step(kCombine, memory.get(), 0);
    if (before_combine) before_combine(memory.get(), at);
    operation->enqueue(kCombine, 0);
    kernels::Mismatch mismatch{};
    workload->check(memory.get(), 0, &mismatch);
    return mismatch.count == 0 ? "" : workload->tensor_name(0, mismatch.tensor);
  }

  // The same where one bit of dispatch's output is flipped.
  std::string wrong_with_a_flipped_bit(size_t kernels::ExpertTensors::*tensor, size_t byte) {
    return wrong_tensor({},
                        [=](std::byte* base, const auto& at) { base[at.*tensor + byte] ^= std::byte{1}; });
  }

 private:
  Case case_;
};

Case small_exchange(DispatchType type, CombineMode combine) {
  return case_of({.model = {264, 8, 8}, .tokens = 16, .dispatch_dtype = type, .combine = combine});
}

TEST(Validation, CatchesOneLostRowAndTwoSwappedWeights) {
  for (const CombineMode combine : {CombineMode::RankLocalReduce, CombineMode::DirectSend}) {
    OneRank exchange(small_exchange(DispatchType::Bf16, combine));
    EXPECT_EQ(exchange.wrong_tensor({}, {}), "");
    for (size_t slot = 0; slot < 8; ++slot) {
      const auto lose_row = [slot](std::byte* base, const auto& at) {
        std::memset(base + at.results + (slot * 16 + 3) * 528, 0, 528);
      };
      const auto swap_weights = [slot](std::byte* base, const auto& at) {
        float* weights = kernels::as<float>(base + at.weights) + 5 * 8;
        std::swap(weights[slot], weights[(slot + 1) % 8]);
      };
      EXPECT_EQ(exchange.wrong_tensor({}, lose_row), "combined");
      EXPECT_EQ(exchange.wrong_tensor(swap_weights, {}), "combined");
    }
  }
}

TEST(Validation, CatchesOneWrongBitInAnyOutputOfDispatch) {
  using kernels::ExpertTensors;
  OneRank exchange(small_exchange(DispatchType::Fp8E4m3, CombineMode::RankLocalReduce));
  EXPECT_EQ(exchange.wrong_tensor({}, {}), "");
  EXPECT_EQ(exchange.wrong_with_a_flipped_bit(&ExpertTensors::rows, 263), "rows");
  EXPECT_EQ(exchange.wrong_with_a_flipped_bit(&ExpertTensors::scales, 4 * 2 * 16),
            "scales");  // the partial block's
  EXPECT_EQ(exchange.wrong_with_a_flipped_bit(&ExpertTensors::sources, 8), "sources");
  EXPECT_EQ(exchange.wrong_with_a_flipped_bit(&ExpertTensors::expert_counts, 4), "expert_counts");
  EXPECT_EQ(exchange.wrong_with_a_flipped_bit(&ExpertTensors::segments, 8), "segments");
}

TEST(Validation, CatchesOneWrongBitInTheChoicesThatTravelWithARow) {
  using kernels::ExpertTensors;
  for (const auto& [layout, id_bytes] : {std::pair{ExpertLayout::Flat, 8}, {ExpertLayout::RankMajor, 4}}) {
    OneRank exchange(case_of({.model = {264, 8, 4}, .tokens = 16, .layout = layout, .masked = 0.2}));
    EXPECT_EQ(exchange.wrong_tensor({}, {}), "");
    for (int byte = 0; byte < 8 * 4 * id_bytes; byte += 3)
      EXPECT_EQ(exchange.wrong_with_a_flipped_bit(&ExpertTensors::row_ids, byte), "row_ids");
    for (int byte = 0; byte < 8 * 4 * 4; byte += 3)
      EXPECT_EQ(exchange.wrong_with_a_flipped_bit(&ExpertTensors::row_weights, byte), "row_weights");
  }
}

Case unlabelled_exchange(ExpertLayout layout) {
  Case c = case_of({.model = {264, 4, 4}, .tokens = 16, .layout = layout});
  while (backend_type(c.backend).row_order != RowOrder::Unlabelled)
    c.backend = static_cast<BackendKind>(static_cast<int>(c.backend) + 1);
  return c;
}

TEST(Validation, FindsUnlabelledRowsByTheirData) {
  constexpr size_t kRowBytes = 528;
  OneRank exchange(unlabelled_exchange(ExpertLayout::ExpertMajor));
  const auto after_dispatch = [&](auto change) {
    return exchange.wrong_tensor({}, [&](std::byte* base, const auto& at) { change(base + at.rows); });
  };
  const auto swap_with_first = [&](size_t row) {
    return after_dispatch(
        [=](std::byte* rows) { std::swap_ranges(rows, rows + kRowBytes, rows + row * kRowBytes); });
  };
  EXPECT_EQ(swap_with_first(15), "");
  EXPECT_EQ(swap_with_first(17), "rows");  // another expert's
  EXPECT_EQ(after_dispatch([](std::byte* rows) { std::memcpy(rows, rows + kRowBytes, kRowBytes); }), "rows");
  EXPECT_EQ(exchange.wrong_with_a_flipped_bit(&kernels::ExpertTensors::rows, 2), "rows");
  EXPECT_EQ(exchange.wrong_with_a_flipped_bit(&kernels::ExpertTensors::rows, 527), "rows");
  EXPECT_EQ(exchange.wrong_with_a_flipped_bit(&kernels::ExpertTensors::expert_counts, 4), "expert_counts");
  EXPECT_EQ(exchange.wrong_with_a_flipped_bit(&kernels::ExpertTensors::sources, 8), "");
}

TEST(Validation, AnUnlabelledRowListsItsChoicesInAnyOrder) {
  using kernels::ExpertTensors;
  OneRank exchange(unlabelled_exchange(ExpertLayout::RankMajor));
  const auto swap_first_two = [&](std::vector<size_t ExpertTensors::*> tensors) {
    return exchange.wrong_tensor({}, [&](std::byte* base, const ExpertTensors& at) {
      for (const auto tensor : tensors)
        std::swap_ranges(base + at.*tensor, base + at.*tensor + 4, base + at.*tensor + 4);
    });
  };
  EXPECT_EQ(swap_first_two({&ExpertTensors::row_ids, &ExpertTensors::row_weights}), "");
  EXPECT_EQ(swap_first_two({&ExpertTensors::row_ids}), "row_weights");
  EXPECT_EQ(exchange.wrong_with_a_flipped_bit(&ExpertTensors::row_ids, 4), "row_ids");
  EXPECT_EQ(exchange.wrong_with_a_flipped_bit(&ExpertTensors::rank_counts, 0), "rank_counts");
}

}  // namespace
}  // namespace ringside
