#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numbers>
#include <random>
#include <utility>

#include "bench/analysis/compare.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

// For each u, the orderings of two groups in which at most u pairs have the first group's member later.
std::vector<double> count_orderings(unsigned n, unsigned m) {
  std::vector<double> at_most(n * m + 1);
  for (unsigned first = 0; first < 1U << (n + m); ++first) {
    if (std::popcount(first) != static_cast<int>(n)) continue;
    size_t pairs = 0;
    for (unsigned place = 0; place < n + m; ++place) {
      if ((first >> place & 1) != 0) pairs += std::popcount(~first & ((1U << place) - 1));
    }
    for (size_t u = pairs; u < at_most.size(); ++u) ++at_most[u];
  }
  return at_most;
}

TEST(RankTest, AgreesWithCountingEveryOrdering) {
  RankTest test;
  for (const auto& [n, m] : {std::pair{1U, 9U}, {4U, 4U}, {9U, 3U}, {7U, 8U}}) {
    const std::vector<double> at_most = count_orderings(n, m);
    EXPECT_EQ(test.depth(n, m, 0.5 / at_most.back()), std::nullopt);
    for (size_t u = 0; u < at_most.size(); ++u)
      EXPECT_EQ(test.depth(n, m, (at_most[u] + 0.5) / at_most.back()), u);
  }
}

TEST(RankTest, LargeGroupsFollowTheNormalCurve) {
  RankTest test;
  for (const size_t n : {50, 51, 300}) {
    const auto pairs = static_cast<double>(n * n);
    const double expected = pairs / 2 - 1.96 * std::sqrt(pairs * static_cast<double>(2 * n + 1) / 12);
    EXPECT_NEAR(static_cast<double>(test.depth(n, n, 0.025).value_or(0)), expected, 2) << n;
  }
}

// 200 cases and 10 launches a side. A launch's median has 3% noise of its own, and what is left of 5% noise
// between 50 iterations.
class SimulatedGates : public testing::Test {
 protected:
  static constexpr int kGates = 1000;

  // How many gates gave each exit code, when one case is `slowdown` times as slow.
  std::map<ExitCode, int> run_gates(double slowdown) {
    std::array sides{make_side(), make_side()};
    std::map<ExitCode, int> outcomes;
    for (int gate = 0; gate < kGates; ++gate) {
      draw_times(sides[0], 1);
      draw_times(sides[1], slowdown);
      const Comparison result = compare(sides[0], sides[1], {});
      const bool blames_another =
          slowdown > 1 && result.exit_code == ExitCode::Finding && result.cases[0].id() != "0";
      if (!blames_another) ++outcomes[result.exit_code];
    }
    std::printf("slowdown %.2f, %d gates: %d exit 0, %d exit 1, %d exit 6\n", slowdown, kGates,
                outcomes[ExitCode::Ok], outcomes[ExitCode::Finding], outcomes[ExitCode::Inconclusive]);
    return outcomes;
  }

 private:
  static LaunchSet make_side() {
    Report report{RunStatus::Ok, "", {.ranks = 2}};
    for (int i = 0; i < 200; ++i) report.cases.push_back({.id = std::to_string(i)});
    return {"side", std::vector(10, Launch{"launch", report})};
  }

  void draw_times(LaunchSet& side, double slowdown) {
    const double noise = std::hypot(0.03, 0.05 * std::sqrt(std::numbers::pi / 2 / 50));
    for (Launch& launch : side.launches) {
      double scale = slowdown;
      for (CaseResult& result : launch.report.cases) {
        result.time_us = Summary{.p50 = 100 * std::exchange(scale, 1) * std::exp(noise * normal())};
      }
    }
  }

  // By Box and Muller, since the standard's distributions differ between libraries.
  double normal() {
    const auto uniform = [&] { return std::ldexp(static_cast<double>(random_() >> 11) + 1, -53); };
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  std::mt19937_64 random_{1};
};

TEST_F(SimulatedGates, FewerThanOneInAHundredFailsWithNoChange) {
  EXPECT_GT(run_gates(1)[ExitCode::Ok], kGates * 99 / 100);
}

TEST_F(SimulatedGates, OneCaseTenPercentSlowerIsCaughtNineteenTimesInTwenty) {
  EXPECT_GE(run_gates(1.1)[ExitCode::Finding], kGates * 95 / 100);
}

}  // namespace
}  // namespace ringside
