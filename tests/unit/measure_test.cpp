// From regions to figures.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "bench/analysis/statistics.hpp"
#include "bench/measure/figures.hpp"
#include "bench/measure/lane.hpp"
#include "bench/runtime/settings.hpp"

namespace ringside {
namespace {

using timers::Region;

const std::string kKernel = "kernel";

// A region of one kernel.
Region region(int64_t start_us, int64_t end_us) {
  return {start_us * 1000, end_us * 1000, false, {{&kKernel, start_us * 1000, end_us * 1000}}};
}

const SampleForm kOneCall{.phases = {"call"}, .phase_of_region = {0}, .from_activities = true};

RankSamples samples_of(const std::vector<Region>& regions, const SampleForm& form = kOneCall) {
  RankSamples samples;
  samples.add(regions.size() / form.phase_of_region.size(), regions, form);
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
  const RankSamples apart = samples_of(regions, {.phases = {"a", "b"}, .phase_of_region = {0, 1}});
  EXPECT_EQ(apart.samples[0].time_us, 8);
  EXPECT_EQ(apart.phases[3].time_us, 8);
  EXPECT_EQ(apart.kernels.size(), 2);  // one name, in two phases

  const RankSamples queued = samples_of(
      regions, {.phases = {"a", "b"}, .phase_of_region = {0, 1, 0, 1}, .calls = 2, .back_to_back = true});
  EXPECT_EQ(queued.samples[0].time_us, 14);
  EXPECT_EQ(queued.phases[0].time_us, 3);
}

TEST(Figures, LanesThatOverlapCountOnceAndEachRankThatWorksAloneHasItsOwnRate) {
  const SampleForm form{
      .phases = {"up", "down"}, .phase_of_region = {0, 1}, .back_to_back = true, .has_skew = false};
  const Volume volume{.rates = {gb_s("algbw_gb_s", 30'000), gb_s("algbw_gb_s", 10'000)}};
  const Case copy{.op = static_cast<Op>(index_of_name("op", "copy", op_names()))};
  CaseResult result;
  add_figures(result, copy,
              {{.volume = volume, .taken = samples_of({region(12, 20), region(10, 16)}, form)},
               {.volume = volume, .taken = samples_of({region(50, 70), region(51, 60)}, form)}},
              form);
  EXPECT_EQ(result.time_us.value_or(Summary{}).p50, 20);
  EXPECT_EQ(result.phases.at(1).time_us.p50, 9);
  EXPECT_EQ(result.metrics.get("algbw_gb_s"), 2);
  EXPECT_EQ(result.ranks[0].metrics.get("algbw_gb_s"), 4);
  EXPECT_EQ(result.ranks[1].metrics.get("algbw_gb_s"), 2);
  EXPECT_FALSE(result.metrics.get("busbw_gb_s") || result.metrics.get("link_bytes") ||
               result.metrics.get("skew_us"));
}

TEST(Figures, WhatTheBackendSendsReplacesTheFewestBytes) {
  const auto report = [](RankLoad load) {
    return RankReport{
        .volume = {.least_link_bytes = 7}, .load = load, .taken = samples_of({region(100, 110)})};
  };
  CaseResult result;
  add_figures(result, {}, {report({30, 10, 5, 40}), report({10, 30, 40, 5})}, kOneCall);
  EXPECT_EQ(result.metrics.get("link_bytes"), 85);
  EXPECT_EQ(result.metrics.get("network_bytes"), 45);
  EXPECT_EQ(result.metrics.get("port_bytes"), 40);
}

TEST(Figures, ASampleIsTheSlowestRankAndALostRecordOnAnyRankDropsIt) {
  Region dropped = region(300, 301);
  dropped.spoiled = true;
  const Volume volume{.rates = {gb_s("algbw_gb_s", 16'000), gb_s("busbw_gb_s", 8000)},
                      .least_link_bytes = 77};
  const auto report = [&](const std::vector<Region>& regions) {
    return RankReport{.volume = volume, .taken = samples_of(regions)};
  };
  CaseResult result;
  add_figures(result, {},
              {report({region(100, 110), region(200, 206), dropped, region(400, 900)}),
               report({region(104, 110), region(204, 206), region(300, 800), Region{}})},
              kOneCall);
  EXPECT_EQ(result.samples, 2);
  EXPECT_EQ(result.spoiled_samples, 2);
  EXPECT_EQ(result.time_us.value_or(Summary{}).p50, 8);
  EXPECT_EQ(result.time_us.value_or(Summary{}).max, 10);
  EXPECT_EQ(result.metrics.get("algbw_gb_s"), 2);
  EXPECT_EQ(result.metrics.get("busbw_gb_s"), 1);
  EXPECT_EQ(result.metrics.get("link_bytes"), 77);
  EXPECT_EQ(result.metrics.get("rank_mean_us"), 6);
  EXPECT_EQ(result.metrics.get("skew_us"), 4);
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
  EXPECT_EQ(team_of(parse_grouping("block:2:2"), seats, 3).members, std::vector({1, 3}));
  EXPECT_EQ(team_of(parse_grouping("block:2:2"), seats, 4).members, std::vector({4}));
}

TEST(Slots, ColdCallsTakeTurnsAndADestructiveBatchEndsOnFreshInput) {
  const auto device = make_host_device(1);
  const auto plan = [&](Cache cache, bool in_place) {
    const Case c{.size_bytes = 1 << 20,
                 .own = CollectiveParams{.in_place = in_place},
                 .sampling = {.mode = Mode::Throughput, .cache = cache, .batch = 5}};
    return plan_slots(c, make_workload(c, {0, {0}, {0}}, *device)->outline(), size_t{4} << 20);
  };
  using Slots = std::vector<size_t>;
  EXPECT_EQ(plan(Cache::Warm, false).timed, Slots({0, 0, 0, 0, 0}));
  EXPECT_EQ(plan(Cache::Cold, false).timed, Slots({0, 1, 2, 0, 1}));
  EXPECT_EQ(plan(Cache::Warm, true).timed, Slots({0, 0, 0, 0, 1}));
  EXPECT_EQ(plan(Cache::Warm, true).checked, Slots({1}));
}

TEST(Copy, ACopyThatIsShortStaleOrDamagedShows) {
  const auto device = make_host_device(1);
  for (const int64_t bytes : {4096, 1001}) {
    const Case c{.op = static_cast<Op>(index_of_name("op", "copy", op_names())), .size_bytes = bytes};
    const auto workload = make_workload(c, {0, {0}, {0}}, *device);
    const Buffer slot = device->allocate(workload->outline().slot_bytes);
    const auto wrong = [&](int round) {
      kernels::Mismatch found{};
      workload->check(slot.get(), round, &found);
      return static_cast<int64_t>(found.count);
    };
    const int64_t elements = bytes % 8 == 0 ? bytes / 8 : bytes;
    workload->fill(slot.get(), 0);
    EXPECT_EQ(wrong(0), elements);
    std::get<LocalCall>(workload->outline().work).enqueue(slot.get());
    EXPECT_EQ(wrong(0), 0);
    EXPECT_GT(wrong(1), elements * 9 / 10);
    slot.get()[workload->outline().slot_bytes / 2 + bytes - 1] ^= std::byte{1};
    EXPECT_EQ(wrong(0), 1);
  }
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
