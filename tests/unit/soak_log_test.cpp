#include "bench/results/soak_log.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "bench/model/limits.hpp"

namespace ringside {
namespace {

// The one case of a soak whose passes have these clocks.
CaseResult soaked(const std::vector<ClockResult>& passes) {
  const std::string file = testing::TempDir() + "soak-" + std::to_string(getpid()) + ".csv";
  SoakLog log(file, 1);
  std::vector<CaseResult> cases;
  for (const ClockResult& clocks : passes) {
    CaseResult result;
    result.time_us = Summary{};
    result.clocks = clocks;
    if (cases.empty()) cases.push_back(result);
    log.add(result, 0, cases);
  }
  std::filesystem::remove(file);
  return cases[0];
}

ClockResult throttled_by(const std::string& reason) { return {.throttled = {{.reasons = {reason}}}}; }

TEST(SoakLog, KeepsThePowerCapOfALaterPass) {
  const CaseResult result = soaked({{}, throttled_by("power_cap"), {}});
  EXPECT_EQ(result.clocks.value_or(ClockResult{}).throttled.size(), 1U);
  EXPECT_FALSE(has_hardware_throttling(result));
}

TEST(SoakLog, ThePowerCapNeverHidesHeat) {
  EXPECT_TRUE(has_hardware_throttling(
      soaked({throttled_by("power_cap"), throttled_by("thermal"), throttled_by("power_cap")})));
}

TEST(SoakLog, ThrottlingThatWasUnknownInAnyPassStaysSo) {
  const CaseResult result =
      soaked({{.throttling_unknown = {3}}, throttled_by("thermal"), {.throttling_unknown = {1}}, {}});
  EXPECT_EQ(result.clocks.value_or(ClockResult{}).throttling_unknown, (std::vector{1, 3}));
}

}  // namespace
}  // namespace ringside
