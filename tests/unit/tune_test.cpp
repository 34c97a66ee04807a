// `tune` on seeded, simulated launches.
#include "bench/analysis/tuning/tune.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>

namespace ringside {
namespace {

constexpr int kEnvironments = 12;  // the first is the baseline
constexpr int kSizes = 8;

// Jobs differ by 3%, cases within one by 2% more, and one job in ten is a fifth slower throughout.
LaunchSet simulate(int seed, int launches, const std::function<double(int environment, int size)>& speed) {
  std::mt19937_64 random(seed);
  std::lognormal_distribution<double> job_noise(0, 0.03);
  std::lognormal_distribution<double> case_noise(0, 0.02);
  LaunchSet set;
  for (int launch = 0; launch < launches; ++launch) {
    Report report{RunStatus::Ok};
    for (int environment = 0; environment < kEnvironments; ++environment) {
      const std::string label =
          environment == 0 ? "default" : "NCCL_MAX_NCHANNELS=" + std::to_string(environment);
      const double job = job_noise(random) * (random() % 10 == 0 ? 1.2 : 1);
      for (int size = 0; size < kSizes; ++size) {
        const int64_t bytes = int64_t{1024} << size;
        report.cases.push_back(
            {.id = "all_reduce/nccl/device/ranks=8/size=" + std::to_string(bytes) + "/env=" + label,
             .params = {{"op", "all_reduce"},
                        {"backend", "nccl"},
                        {"ranks", int64_t{8}},
                        {"size_bytes", bytes},
                        {"env", label}},
             .resolved = {{"algorithm", "ring"},
                          {"protocol", "ll"},
                          {"channels", int64_t{environment == 0 ? 32 : environment}}},
             .time_us = Summary{.p50 = (10 + size) * speed(environment, size) * job * case_noise(random)}});
      }
    }
    set.launches.push_back({std::to_string(launch), std::move(report)});
  }
  return set;
}

// Taking the fastest of these settings would find a gain of over 2% in most sweeps.
TEST(Tune, NoiseAloneRarelyWins) {
  constexpr int kSweeps = 60;
  int with_rules = 0;
  int with_best = 0;
  for (int seed = 0; seed < kSweeps; ++seed) {
    const Tuning tuning = tune(simulate(seed, 10, [](int, int) { return 1.0; }), {});
    ASSERT_EQ(tuning.launches_needed, 0);
    ASSERT_EQ(tuning.calls.size(), kSizes);
    with_rules +=
        std::any_of(tuning.calls.begin(), tuning.calls.end(), [](auto& call) { return call.win; }) ? 1 : 0;
    with_best += tuning.jobs.at(0).best ? 1 : 0;
  }
  std::printf("of %d sweeps, %d had a rule and %d a best environment\n", kSweeps, with_rules, with_best);
  EXPECT_LE(with_rules, 3);
  EXPECT_LE(with_best, 6);
}

TEST(Tune, FindsRealWinsAndBoundsThem) {
  constexpr int kSweeps = 20;
  int found = 0;
  for (int seed = 0; seed < kSweeps; ++seed) {
    const auto speed = [](int environment, int size) { return environment == 5 && size < 4 ? 0.8 : 1.0; };
    const Tuning tuning = tune(simulate(seed, 10, speed), {});
    for (int size = 0; size < 4; ++size) {
      const std::optional<Win>& win = tuning.calls[size].win;
      if (!win || win->method.channels != 5) continue;
      ++found;
      EXPECT_LT(win->gain.least, 0.2);
      EXPECT_NEAR(win->gain.expected, 0.2, 0.1);
    }
  }
  std::printf("%d of %d wins were found\n", found, 4 * kSweeps);
  EXPECT_GE(found, 4 * kSweeps * 8 / 10);
}

TEST(Tune, TooFewLaunchesDecideNothingHoweverLargeTheGain) {
  const auto speed = [](int environment, int) { return environment == 5 ? 0.1 : 1.0; };
  const Tuning few = tune(simulate(1, 6, speed), {});
  EXPECT_EQ(few.launches_needed, 7);  // 88 comparisons; two groups of 6 fall apart by chance once in 924
  EXPECT_FALSE(few.calls.at(0).win);
  EXPECT_TRUE(tune(simulate(1, 7, speed), {}).calls.at(0).win);
}

TEST(Safeguards, AProtocolListForcesLl128WhereverItLeavesItOn) {
  for (const char* value : {"LL128", "ll,ll128,simple", "^LL", "^LL,Simple", "^LL128;allreduce:LL128",
                            "AllGather:^Simple", "LL128;allreduce:Simple"})
    EXPECT_EQ(hazard_of({{"NCCL_PROTO", value}}, 2), Hazard::ForcesLl128) << value;
  for (const char* value : {"LL", "LL,Simple", "^LL128", "allreduce:Simple", "Simple;broadcast:^LL128,LL"})
    EXPECT_FALSE(hazard_of({{"NCCL_PROTO", value}}, 2)) << value;
}

TEST(Safeguards, AnAlgorithmListForcesRingWhereAReductionHasNothingElse) {
  for (const char* value : {"Ring", "^Tree", "Ring,Tree", "allreduce:ring", "Tree;ReduceScatter:Ring"}) {
    EXPECT_EQ(hazard_of({{"NCCL_ALGO", value}}, 9), Hazard::ForcesRing) << value;
    EXPECT_FALSE(hazard_of({{"NCCL_ALGO", value}}, 8)) << value;
  }
  for (const char* value : {"Tree", "^NVLS", "allgather:Ring", "allreduce:Ring,Tree"})
    EXPECT_FALSE(hazard_of({{"NCCL_ALGO", value}}, 9)) << value;
}

TEST(Safeguards, ASwitchIsAHazardOnlyWhenItIsOn) {
  EXPECT_EQ(hazard_of({{"NCCL_LL128_C2C", "1"}}, 2), Hazard::ForcesLl128);
  EXPECT_EQ(hazard_of({{"NCCL_GDR_FLUSH_DISABLE", "1"}}, 2), Hazard::SkipsFlush);
  EXPECT_FALSE(hazard_of({{"NCCL_LL128_C2C", "0"}, {"NCCL_GDR_FLUSH_DISABLE", "0"}}, 2));
}

}  // namespace
}  // namespace ringside
