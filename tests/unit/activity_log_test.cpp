// The CUPTI decoder, on made-up records.
#include "timers/activity_log.hpp"

#include <gtest/gtest.h>

namespace ringside::timers {
namespace {

class Decoder : public testing::Test {
 protected:
  void kernel(uint32_t call, const char* name, uint64_t start_ns, uint64_t end_ns) {
    CUpti_ActivityKernel9 record{};
    record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    record.name = name;
    record.gridX = 16;
    record.gridY = record.gridZ = record.blockY = record.blockZ = 1;
    record.blockX = 512;
    add(record, call, start_ns, end_ns);
  }

  void link(uint32_t call, uint64_t region, CUpti_ExternalCorrelationKind kind = kRegionKind) {
    const CUpti_ActivityExternalCorrelation record{CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, kind, region,
                                                   call, 0};
    log.add(reinterpret_cast<const CUpti_Activity&>(record));
  }

  template <class Record>
  void add(Record record, uint32_t call, uint64_t start_ns, uint64_t end_ns) {
    record.correlationId = call;
    record.start = start_ns;
    record.end = end_ns;
    log.add(reinterpret_cast<const CUpti_Activity&>(record));
  }

  ActivityLog log;
};

TEST_F(Decoder, KernelsOfOneNameGoToTheRegionThatLaunchedThemInAnyOrder) {
  kernel(3, "_Z6reduceIfEvPT_", 500, 900);
  link(1, 10);
  kernel(2, "f", 150, 180);
  kernel(1, "_Z6reduceIfEvPT_", 100, 200);
  link(3, 11);
  link(2, 10);
  const std::vector<Region> regions = log.take(10, 2);
  ASSERT_EQ(regions[0].activities.size(), 2);
  EXPECT_EQ(*regions[0].activities[0].name, "void reduce<float>(float*)");
  EXPECT_EQ(*regions[0].activities[1].name, "f");
  EXPECT_EQ(regions[0].activities[0].grid, (std::array{16, 1, 1}));
  EXPECT_EQ(regions[0].activities[0].block, (std::array{512, 1, 1}));
  EXPECT_EQ(std::pair(regions[0].start_ns, regions[0].end_ns), std::pair(100L, 200L));
  EXPECT_EQ(std::pair(regions[1].start_ns, regions[1].end_ns), std::pair(500L, 900L));
}

TEST_F(Decoder, CopiesFillsAndEveryNodeOfAGraphCount) {
  CUpti_ActivityMemcpy5 copy{};
  copy.kind = CUPTI_ACTIVITY_KIND_MEMCPY;
  copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
  copy.runtimeCorrelationId = 1;
  CUpti_ActivityMemset4 fill{};
  fill.kind = CUPTI_ACTIVITY_KIND_MEMSET;
  add(copy, 99, 10, 20);
  add(fill, 2, 30, 40);
  kernel(2, "node", 50, 60);
  kernel(2, "node", 70, 80);
  link(1, 5);
  link(2, 5);
  const Region region = log.take(5, 1)[0];
  ASSERT_EQ(region.activities.size(), 4);
  EXPECT_EQ(*region.activities[0].name, "memcpy device to device");
  EXPECT_EQ(*region.activities[1].name, "memset");
  EXPECT_EQ(region.end_ns - region.start_ns, 70);
}

TEST_F(Decoder, WorkFromOutsideTheRegionsIsLeftOut) {
  kernel(1, "unmarked", 10, 20);
  kernel(2, "earlier", 10, 20);
  link(2, 4);
  kernel(3, "another tool's", 10, 20);
  link(3, 5, CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0);
  const Region region = log.take(5, 1)[0];
  EXPECT_TRUE(region.activities.empty());
  EXPECT_EQ(region.start_ns, 0);
}

TEST_F(Decoder, AZeroTimeSpoilsItsRegionAndADroppedRecordSpoilsThemAll) {
  kernel(1, "uncollected", 0, 0);
  kernel(2, "unfinished", 10, 0);
  kernel(3, "whole", 10, 20);
  for (const uint32_t call : {1, 2, 3}) link(call, call);
  const std::vector<Region> regions = log.take(1, 3);
  EXPECT_EQ(std::vector({regions[0].spoiled, regions[1].spoiled, regions[2].spoiled}),
            std::vector({true, true, false}));

  log.note_lost_records();
  EXPECT_TRUE(log.take(4, 1)[0].spoiled);
  EXPECT_FALSE(log.take(5, 1)[0].spoiled);
}

}  // namespace
}  // namespace ringside::timers
