#include "bench/runtime/error_counters.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/unit/in_folder.hpp"

namespace ringside {
namespace {

class NicCounters : public InFolder {
 protected:
  void set(const std::string& file, int64_t value) {
    const std::filesystem::path path = folder / "sys/class" / file;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << value << '\n';
  }
  [[nodiscard]] CounterReading read() const { return read_nic_counters(folder); }
};

std::vector<std::string> names_of(const std::optional<std::vector<ErrorCounter>>& counters) {
  std::vector<std::string> names;
  for (const ErrorCounter& each : counters.value_or(std::vector{ErrorCounter{.name = "not read"}}))
    names.push_back(each.nic + " " + each.name + (each.grave ? "!" : ""));
  return names;
}

using Names = std::vector<std::string>;

TEST_F(NicCounters, OnlyThoseThatRoseAreListed) {
  set("infiniband/mlx5_0/ports/1/counters/link_downed", 3);
  set("infiniband/mlx5_0/ports/1/counters/symbol_error", 7);
  const CounterReading before = read();
  EXPECT_EQ(names_of(raised_counters(before, read())), Names());
  set("infiniband/mlx5_0/ports/1/counters/link_downed", 4);
  EXPECT_EQ(names_of(raised_counters(before, read())), Names{"mlx5_0 link_downed!"});
}

TEST_F(NicCounters, OneThatCanCountNoMoreIsListed) {
  set("infiniband/mlx5_0/ports/1/counters/symbol_error", 65535);
  EXPECT_EQ(names_of(raised_counters(read(), read())), Names{"mlx5_0 symbol_error"});
}

TEST_F(NicCounters, AnInterfaceCountsOnlyIfItCarriedTraffic) {
  set("net/eth0/statistics/rx_errors", 0);
  set("net/eth0/statistics/tx_bytes", 0);
  const CounterReading before = read();
  set("net/eth0/statistics/rx_errors", 500);
  EXPECT_EQ(names_of(raised_counters(before, read())), Names{" not read"});
  set("net/eth0/statistics/tx_bytes", 1 << 30);
  EXPECT_EQ(names_of(raised_counters(before, read())), Names{"eth0 rx_errors"});
}

TEST_F(NicCounters, AnRdmaNicWithNoKnownCounterIsNotCalledSound) {
  set("infiniband/mlx5_0/ports/1/counters/symbol_error", 0);
  set("infiniband/rdmap1/ports/1/hw_counters/rx_drops", 0);
  EXPECT_EQ(names_of(raised_counters(read(), read())), Names{" not read"});
}

TEST(GpuCounters, AGraveErrorCountsEvenFromBeforeTheRun) {
  const auto with_fault = [](const char* fault) {
    setenv("FAULT", fault, 1);
    const CounterReading before = read_gpu_counters("GPU-1");
    return names_of(raised_counters(before, read_gpu_counters("GPU-1")));
  };
  EXPECT_EQ(with_fault("none"), Names());
  EXPECT_EQ(with_fault("replaying"), Names{" PCIe replays"});
  EXPECT_EQ(with_fault("ecc"), Names{" uncorrected ECC errors!"});
  EXPECT_EQ(with_fault("mute"), Names{" not read"});
  EXPECT_EQ(with_fault("lost"), Names{" not read"});
}

}  // namespace
}  // namespace ringside
