#include <gtest/gtest.h>

#include "bench/formats/report_csv.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/runtime/gpu_clocks.hpp"

extern "C" int nvmlInit_v2();

namespace ringside {
namespace {

ClockRecord record_with(const char* fault) {
  EXPECT_EQ(nvmlInit_v2(), 0);  // keeps the stand-in linked, so that it is the one that is found
  setenv("FAULT", fault, 1);
  GpuClocks clocks("GPU-0");
  clocks.begin_case();
  return clocks.end_case();
}

TEST(Clocks, IdlenessAndEarlierThrottlingAreNoThrottling) {
  const ClockResult result = summarize_clocks(std::array{record_with("")}).value_or(ClockResult{});
  EXPECT_EQ(result.sm_mhz, 1980);
  EXPECT_EQ(result.memory_mhz, 3200);
  EXPECT_TRUE(result.throttled.empty());
  EXPECT_TRUE(result.throttling_unknown.empty());
}

TEST(Clocks, ThrottledRanksReachTheReport) {
  const std::array records{record_with(""), ClockRecord{}, record_with("hot"), record_with("capped")};
  const CaseResult written{.id = "a", .clocks = summarize_clocks(records)};
  const ClockResult read = case_from_json(case_to_json(written), "a").clocks.value_or(ClockResult{});
  EXPECT_EQ(read.sm_mhz, 990);
  ASSERT_EQ(read.throttled.size(), 2);
  EXPECT_EQ(read.throttled[0].rank, 2);
  EXPECT_EQ(read.throttled[1].reasons, std::vector<std::string>{"power_cap"});
  EXPECT_NE(cases_to_csv({&written, 1}).find(",990,3200,hardware_thermal power_cap,"), std::string::npos);
}

TEST(Clocks, TheCountersShowWhatNoReadingSaw) {
  const ClockResult result = summarize_clocks(std::array{record_with("braked")}).value_or(ClockResult{});
  ASSERT_EQ(result.throttled.size(), 1);
  EXPECT_EQ(result.throttled[0].reasons, std::vector<std::string>{"power_brake"});
}

TEST(Clocks, ADriverOfCuda12IsReadToo) {
  setenv("DRIVER", "12.0", 1);
  const std::array records{record_with(""), record_with("hot"), record_with("capped")};
  unsetenv("DRIVER");
  const ClockResult result = summarize_clocks(records).value_or(ClockResult{});
  ASSERT_EQ(result.throttled.size(), 2);
  EXPECT_EQ(result.throttled[0].reasons, std::vector<std::string>{"hardware_thermal"});
  EXPECT_EQ(result.throttled[1].reasons, std::vector<std::string>{"power_cap"});
  EXPECT_TRUE(result.throttling_unknown.empty());
}

TEST(Clocks, ThrottlingThatCannotBeReadIsUnknown) {
  const std::array records{record_with(""), record_with("mute"), ClockRecord{}, record_with("lost")};
  const CaseResult written{.id = "a", .clocks = summarize_clocks(records)};
  const ClockResult read = case_from_json(case_to_json(written), "a").clocks.value_or(ClockResult{});
  EXPECT_EQ(read.throttling_unknown, (std::vector{1, 3}));
  EXPECT_NE(cases_to_csv({&written, 1}).find(",1980,3200,unknown,"), std::string::npos);
  EXPECT_TRUE(summarize_clocks(std::array{record_with("lost")}));
}

TEST(Clocks, WithoutAGpuThereAreNone) { EXPECT_FALSE(summarize_clocks(std::array{GpuClocks().end_case()})); }

}  // namespace
}  // namespace ringside
