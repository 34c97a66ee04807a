// From regions to figures.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "bench/analysis/statistics.hpp"
#include "bench/measure/figures.hpp"
#include "bench/measure/sequence.hpp"
#include "bench/runtime/settings.hpp"

namespace ringside {
namespace {

using timers::Region;

const std::string kKernel = "kernel";
constexpr std::array<const char*, 1> kOnePhase{"call"};

// A region of one kernel.
Region region(int64_t start_us, int64_t end_us) {
  return {start_us * 1000, end_us * 1000, false, {{&kKernel, start_us * 1000, end_us * 1000}}};
}

RankSamples samples_of(const std::vector<Region>& regions, const SampleForm& form = {{0}, 1, false, true}) {
  RankSamples samples;
  samples.add(regions, form);
  return samples;
}

TEST(Statistics, SummariseAndBoundTheMedian) {
  const Summary summary = summarize({4, 1, 3, 2, 10});
  EXPECT_EQ(std::vector({summary.p50, summary.mean, summary.min, summary.max, summary.p25}),
            std::vector({3.0, 4.0, 1.0, 10.0, 2.0}));
  EXPECT_DOUBLE_EQ(summary.p99, 9.76);
  EXPECT_DOUBLE_EQ(summary.stddev, std::sqrt(12.5));

  std::vector<double> hundred(100);
  std::iota(hundred.begin(), hundred.end(), 1);
  EXPECT_DOUBLE_EQ(median_precision(hundred), 10.5 / 50.5);  // the 40th to the 61st
  EXPECT_EQ(median_precision({1, 1, 1, 1, 1}), INFINITY);
}

TEST(Samples, PhasesAddUpInLatencyModeAndGapsCountInThroughputMode) {
  const std::vector<Region> regions{region(10, 13), region(20, 25), region(26, 29), region(30, 38)};
  const RankSamples apart = samples_of(regions, {{0, 1}, 1, false, true});
  EXPECT_EQ(apart.samples[0].time_us, 8);
  EXPECT_EQ(apart.samples[1].phase_us[1], 8);
  EXPECT_EQ(apart.kernels.size(), 2);  // one name, in two phases

  const RankSamples queued = samples_of(regions, {{0, 1, 0, 1}, 2, true, true});
  EXPECT_EQ(queued.samples[0].time_us, 14);
  EXPECT_EQ(queued.samples[0].phase_us[0], 3);
}

TEST(Figures, ASampleIsTheSlowestRankAndALostRecordOnAnyRankDropsIt) {
  Region dropped = region(300, 301);
  dropped.spoiled = true;
  const Volume volume{.algorithm_bytes = 16'000, .bus_bytes = 8000};
  const Gathered gathered{{{0, 0, volume, 77}, {0, 0, volume, 77}},
                          {samples_of({region(100, 110), region(200, 206), dropped, region(400, 900)}),
                           samples_of({region(104, 110), region(204, 206), region(300, 800), Region{}})}};
  CaseResult result{.params = {{"group", std::string("all")}}};
  add_figures(result, gathered, kOnePhase, 1);
  EXPECT_EQ(result.samples, 2);
  EXPECT_EQ(result.spoiled_samples, 2);
  EXPECT_EQ(result.time_us.value_or(Summary{}).p50, 8);
  EXPECT_EQ(result.time_us.value_or(Summary{}).max, 10);
  EXPECT_EQ(result.algbw_gb_s, 2);
  EXPECT_EQ(result.busbw_gb_s, 1);
  EXPECT_EQ(result.link_bytes, 77);
  EXPECT_EQ(result.rank_mean_us, 6);
  EXPECT_EQ(result.skew_us, 4);
  EXPECT_EQ(result.ranks[0].late_us, 0);
  EXPECT_EQ(result.ranks[1].late_us, 4);  // though its kernel is the shorter
}

TEST(Teams, FollowHostsLocalRanksStridesAndBlocks) {
  using Kind = Grouping::Kind;
  const std::vector<Seat> seats{{0, 0}, {1, 0}, {0, 1}, {1, 1}, {0, 2}};
  EXPECT_EQ(team_of({Kind::Host}, seats, 2).members, std::vector({0, 2, 4}));
  EXPECT_EQ(team_of({Kind::Host}, seats, 2).rank, 1);
  EXPECT_EQ(team_of({Kind::LocalRank}, seats, 2).members, std::vector({2, 3}));
  EXPECT_EQ(team_of({Kind::Stride, 3}, seats, 1).members, std::vector({1, 4}));
  EXPECT_EQ(team_of({Kind::Block, 3}, seats, 4).members, std::vector({3, 4}));
}

TEST(Slots, ColdCallsTakeTurnsAndADestructiveBatchEndsOnFreshInput) {
  const auto device = make_host_device(1);
  const auto plan = [&](Cache cache, bool in_place) {
    const Case c{
        .size_bytes = 1 << 20, .in_place = in_place, .mode = Mode::Throughput, .cache = cache, .batch = 5};
    return plan_slots(c, *make_workload(c, {0, {0}, {0}}, *device), size_t{4} << 20);
  };
  using Slots = std::vector<size_t>;
  EXPECT_EQ(plan(Cache::Warm, false).timed, Slots({0, 0, 0, 0, 0}));
  EXPECT_EQ(plan(Cache::Cold, false).timed, Slots({0, 1, 2, 0, 1}));
  EXPECT_EQ(plan(Cache::Warm, true).timed, Slots({0, 0, 0, 0, 1}));
  EXPECT_EQ(plan(Cache::Warm, true).checked, Slots({1}));
}

TEST(Settings, TuningIsRecordedAndSecretsAreNot) {
  for (const char* name : {"NCCL_ALGO", "UCX_TLS", "OMPI_MCA_btl", "OMPI_MCA_coll_tuned_use_dynamic_rules",
                           "CUDA_VISIBLE_DEVICES"}) {
    EXPECT_TRUE(is_recorded_setting(name)) << name;
  }
  for (const char* name : {"PATH", "AWS_SECRET_ACCESS_KEY", "NCCL_NET_TOKEN", "NCCL_COMM_ID", "OMPI_ARGV",
                           "OMPI_MCA_orte_precondition_transports", "OMPI_MCA_opal_precondition_transports",
                           "OMPI_MCA_orte_hnp_uri", "PMIX_SERVER_URI2"}) {
    EXPECT_FALSE(is_recorded_setting(name)) << name;
  }
}

}  // namespace
}  // namespace ringside
