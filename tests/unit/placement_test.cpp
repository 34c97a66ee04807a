#include "bench/runtime/machine.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "bench/runtime/topology/probe.hpp"
#include "tests/unit/in_folder.hpp"

namespace ringside {
namespace {

std::vector<int> choices(const std::vector<GpuView>& views) {
  std::vector<int> chosen;
  for (int rank = 0; rank < std::ssize(views); ++rank) chosen.push_back(choose_gpu(views, rank));
  return chosen;
}

TEST(ChooseGpu, RanksThatSeeTheSameGpusTakeThemInTurn) {
  const GpuView all{0, 3, 1};
  const GpuView other_host{4, 3, 1};
  EXPECT_EQ(choices({all, all, all, all, other_host, other_host}), std::vector({0, 1, 2, 0, 0, 1}));
}

TEST(ChooseGpu, TasksThatAlternateBetweenSocketsEachGetTheirOwn) {
  const GpuView left{0, 2, 1};
  const GpuView right{0, 2, 2};
  EXPECT_EQ(choices({left, right, left, right}), std::vector({0, 0, 1, 1}));
}

TEST(ChooseGpu, ARankWithAListOfItsOwnTakesTheFirst) {
  EXPECT_EQ(choices({{0, 1, 1}, {0, 1, 2}, {0, 4, 3}, {0, 4, 4}}), std::vector({0, 0, 0, 0}));
}

GpuInfo gpu(const char* host, std::vector<int> ranks, bool mps = false) {
  return {.host = host, .pci_bus_id = "0:1", .mps = mps, .ranks = std::move(ranks)};
}

TEST(Sharing, IsAllowedOnlyEvenlyAndUnderMps) {
  EXPECT_EQ(sharing_problem(std::vector{gpu("a", {0}), gpu("b", {1})}), "");
  EXPECT_EQ(sharing_problem(std::vector{gpu("a", {0, 1}, true), gpu("b", {2, 3}, true)}), "");
  EXPECT_TRUE(sharing_problem(std::vector{gpu("a", {0, 1}, true), gpu("b", {2, 3})})
                  .starts_with("ranks 2, 3 share the GPU 0:1 of b without MPS"));
}

TEST(Sharing, AHostThatHasLostAGpuIsNamedEvenUnderMps) {
  const std::vector gpus{gpu("a", {0}, true), gpu("a", {1}, true), gpu("b", {2, 3}, true)};
  EXPECT_TRUE(
      sharing_problem(gpus).starts_with("ranks 2, 3 share the GPU 0:1 of b, while other GPUs have 1 each"));
}

class Hardware : public testing::Test {
 protected:
  void SetUp() override {
    if (has_nvidia_hardware(root)) GTEST_SKIP() << "this machine has the driver's library";
  }
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& path, const char* text) const {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text << '\n';
  }

  void add_device(const std::string& name, const char* vendor, const char* kind) const {
    write("sys/bus/pci/devices/" + name + "/vendor", vendor);
    write("sys/bus/pci/devices/" + name + "/class", kind);
  }

  std::filesystem::path root = testing::TempDir() + "ringside-hardware-" + std::to_string(getpid());
};

TEST_F(Hardware, AGpuOnTheBusCountsWithNoDriver) {
  add_device("bridge", "0x10de", "0x060400");
  add_device("console", "0x1a03", "0x030000");
  EXPECT_FALSE(has_nvidia_hardware(root));
  add_device("gpu", "0x10de", "0x030200");
  EXPECT_TRUE(has_nvidia_hardware(root));
}

TEST_F(Hardware, ADriverCountsWhoseGpusHaveFallenOffTheBus) {
  write("proc/driver/nvidia/version", "580");
  EXPECT_TRUE(has_nvidia_hardware(root));
}

class NearGpu : public InFolder {};

TEST_F(NearGpu, ARankMovesToItsGpusCpusOnlyIfItMayUseOne) {
  const auto allowed = [] {
    cpu_set_t cpus{};
    sched_getaffinity(0, sizeof cpus, &cpus);
    return cpus;
  };
  const auto count_after_moving_to = [&](const std::string& list) {
    std::filesystem::create_directories(folder / "sys/bus/pci/devices/0000:1b:00.0");
    std::ofstream(folder / "sys/bus/pci/devices/0000:1b:00.0/local_cpulist") << list << '\n';
    move_near_gpu("00000000:1B:00.0", folder);
    const cpu_set_t cpus = allowed();
    return CPU_COUNT(&cpus);
  };
  const cpu_set_t before = allowed();
  EXPECT_EQ(count_after_moving_to("1022-1023"), CPU_COUNT(&before));
  EXPECT_EQ(count_after_moving_to(std::to_string(sched_getcpu()) + ",1022-1023"), 1);
  sched_setaffinity(0, sizeof before, &before);
}

}  // namespace
}  // namespace ringside
