#include "bench/backends/nccl/nccl_limits.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace ringside {
namespace {

bool keeps_the_plugin(int version) {
  return std::ranges::any_of(nccl_default_settings(version, false), [](const auto& setting) {
    return setting.first + std::string("=") + setting.second == "NCCL_NET_PLUGIN_REF_COUNT=1";
  });
}

TEST(NcclDefaults, KeepTheNetworkPluginLoadedInTheVersionsThatWouldForgetIt) {
  EXPECT_FALSE(keeps_the_plugin(22707));
  EXPECT_TRUE(keeps_the_plugin(22803));
  EXPECT_TRUE(keeps_the_plugin(22907));
  EXPECT_TRUE(nccl_default_settings(23003, false).empty());
}

TEST(NcclQueue, CallsAheadFitAtAnyNumberOfRanks) {
  for (const Op op : {Op::AllToAll, Op::AllToAllV, Op::Gather, Op::Scatter, Op::ExpertParallel}) {
    for (int ranks = 1; ranks <= 32'768; ranks += 61)
      EXPECT_LE(nccl_calls_ahead({.op = op}, ranks, "") * ranks * 48, (1 << 20) * 7 / 8);
  }
  EXPECT_EQ(nccl_calls_ahead({.op = Op::AllToAll}, 1100, ""), 9);
  EXPECT_EQ(nccl_calls_ahead({.op = Op::AllToAll}, 16'384, ""), 0);
}

TEST(NcclQueue, SmallTeamsAndPlainCollectivesAreNotHeldBack) {
  EXPECT_GE(nccl_calls_ahead({.op = Op::AllToAll}, 256, ""), 32);
  EXPECT_GE(nccl_calls_ahead({.op = Op::AllReduce}, 16'384, ""), 32);
  EXPECT_GE(nccl_calls_ahead({.op = Op::AllToAll, .sampling = {.graph = true}}, 16'384, ""), 32);
}

TEST(NcclQueue, ItsSizeIsReadAsNcclReadsIt) {
  EXPECT_EQ(nccl_calls_ahead({.op = Op::AllToAll}, 4, "0x800"), 3);
  EXPECT_EQ(nccl_calls_ahead({.op = Op::AllToAll}, 4, "2000"), nccl_calls_ahead({.op = Op::AllToAll}, 4, ""));
}

}  // namespace
}  // namespace ringside
