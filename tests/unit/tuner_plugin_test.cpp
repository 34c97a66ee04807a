// The tuner plugin, loaded and called as each release of NCCL does.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cstdarg>
#include <fstream>

#include "bench/tuner/interface.hpp"

namespace ringside::tuner {
namespace {

constexpr int kAllGather = 2;
constexpr int kReduceScatter = 3;
constexpr int kAllReduce = 4;

std::string last_warning;

void log(int level, unsigned long /*subsystems*/, const char* /*file*/, int /*line*/, const char* format,
         ...) {
  std::array<char, 1024> text{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  if (level == 2) last_warning = text.data();
}

template <class Interface>
const Interface& find(const char* symbol) {
  static void* const library = dlopen(TUNER_PLUGIN, RTLD_NOW | RTLD_LOCAL);
  const void* found = library == nullptr ? nullptr : dlsym(library, symbol);
  if (found == nullptr) throw std::runtime_error(dlerror());
  return *static_cast<const Interface*>(found);
}

// NCCL's own choice is ring and simple, and it cannot run NVLS.
struct Costs {
  std::array<std::array<float, 3>, 7> table{
      {{9, 9, 9}, {9, 9, 5}, {9, 9, 9}, {9, 9, 9}, {-1, -1, -1}, {9, 9, 9}, {9, 9, 9}}};
  int channels = 0;

  float** data() { return reinterpret_cast<float**>(table.data()); }

  // Algorithm, protocol and channels.
  [[nodiscard]] std::array<int, 3> choice() const {
    std::array<int, 3> best{1, 2, channels};
    for (int a = 0; a < 7; ++a) {
      for (int p = 0; p < 3; ++p) {
        if (table[a][p] >= 0 && table[a][p] < table[best[0]][best[1]]) best = {a, p, channels};
      }
    }
    return best;
  }
};

constexpr std::array kOwnChoice{1, 2, 0};

class TunerPlugin : public testing::Test {
 protected:
  void TearDown() override { std::remove(path.c_str()); }

  void write(const std::string& text) const {
    std::ofstream(path, std::ios::binary) << text;
    setenv("NCCL_TUNER_CONFIG_FILE", path.c_str(), 1);
  }

  static std::array<int, 3> choose(int collective, size_t bytes, size_t ranks = 8, size_t nodes = 1,
                                   int registered = 0, Costs costs = {}) {
    const auto& plugin = find<InterfaceV5>("ncclTunerPlugin_v5");
    void* context = nullptr;
    if (plugin.start(&context, 7, ranks, nodes, log, nullptr, nullptr) != 0) return {-1, -1, -1};
    EXPECT_EQ(plugin.choose(context, collective, bytes, 1, costs.data(), 7, 3, registered, &costs.channels),
              0);
    plugin.end(context);
    return costs.choice();
  }

  std::string path = testing::TempDir() + "ringside-tuner-" + std::to_string(getpid()) + ".csv";
};

TEST_F(TunerPlugin, AppliesTheFirstUsableRuleAndLeavesTheRest) {
  write(
      "allreduce,100,200,nvls,simple,16,-1,-1\n"
      "allreduce,100,200,tree,ll128,4,1,8\n"
      "allreduce,100,300,ring,ll,-1,-1,8\n"
      "allgather,0,18446744073709551615,pat,simple,2,2,-1,-1,1\n");
  EXPECT_EQ(choose(kAllReduce, 100), (std::array{0, 1, 4}));
  EXPECT_EQ(choose(kAllReduce, 200), (std::array{0, 1, 4}));
  EXPECT_EQ(choose(kAllReduce, 201), (std::array{1, 0, 0}));
  EXPECT_EQ(choose(kAllReduce, 150, 8, 2), (std::array{1, 0, 0}));
  EXPECT_EQ(choose(kAllGather, size_t{1} << 40, 4, 2, 1), (std::array{6, 2, 2}));
  for (const auto& choice : {choose(kAllReduce, 99), choose(kAllReduce, 301), choose(kAllReduce, 150, 4),
                             choose(kAllGather, 150), choose(kAllGather, 150, 4, 2, 0), choose(11, 150)})
    EXPECT_EQ(choice, kOwnChoice);
}

TEST_F(TunerPlugin, ReadsTheTableOfTheFirstRelease) {
  setenv("NCCL_TUNER_CONFIG_FILE", RINGSIDE_SOURCE_DIR "/tests/data/released/1/tuner.csv", 1);
  EXPECT_EQ(choose(kAllReduce, 4096, 2), (std::array{0, 0, 2}));
  EXPECT_EQ(choose(kAllReduce, 65536, 2), (std::array{1, 2, 8}));
  EXPECT_EQ(choose(kAllGather, 8, 4), (std::array{1, 2, 64}));
}

// Only Ring and one other algorithm can run, and that costs 100.
Costs ring_beside(int other, float ring_cost) {
  Costs costs;
  costs.table.fill({-1, -1, -1});
  costs.table[1] = {2 * ring_cost, -1, ring_cost};
  costs.table[other][2] = 100;
  return costs;
}

TEST_F(TunerPlugin, LeavesFp8OffRingWhereNcclDoes) {
  constexpr float kFp8 = 1024;
  constexpr int kTree = 0;
  constexpr int kPat = 6;
  setenv("NCCL_TUNER_CONFIG_FILE", RINGSIDE_SOURCE_DIR "/tests/data/released/1/tuner.csv", 1);
  for (const auto& [collective, other] : {std::pair{kAllReduce, kTree}, std::pair{kReduceScatter, kPat}}) {
    for (const float ring : {10.0F, 100.0F, 1000.0F}) {
      EXPECT_EQ(choose(collective, 8, 9, 2, 0, ring_beside(other, ring * kFp8)), (std::array{other, 2, 0}));
      EXPECT_EQ(choose(collective, 8, 9, 2, 0, ring_beside(other, ring)), (std::array{1, 2, 64}));
    }
    EXPECT_EQ(choose(collective, 8, 8, 2, 0, ring_beside(other, 100 * kFp8)), (std::array{1, 2, 64}));
  }
  EXPECT_EQ(choose(kAllGather, 8, 9, 2, 0, ring_beside(kPat, 100 * kFp8)), (std::array{1, 2, 64}));
  Costs only_ring = ring_beside(kPat, 100 * kFp8);
  only_ring.table[kPat][2] = -1;
  EXPECT_EQ(choose(kReduceScatter, 8, 9, 2, 0, only_ring), (std::array{1, 2, 64}));
}

TEST_F(TunerPlugin, LeavesLl128OffWhereNcclDoes) {
  write("allreduce,0,99,ring,ll128,4,-1,-1\n");
  EXPECT_EQ(choose(kAllReduce, 8, 8, 1, 0, ring_beside(0, 10)), kOwnChoice);
}

TEST_F(TunerPlugin, TheOldestInterfaceLeavesAJobThatLimitsNcclAlone) {
  write("allreduce,0,99,tree,ll,4,1,8\n");
  const auto& v2 = find<InterfaceV2>("ncclTunerPlugin_v2");
  void* context = nullptr;
  ASSERT_EQ(v2.start(8, 1, log, &context), 0);
  std::array choice{-1, -1, 0};
  setenv("NCCL_PROTO", "Simple", 1);
  v2.choose(context, kAllReduce, 8, 0, 0, 1, &choice[0], &choice[1], &choice[2]);
  unsetenv("NCCL_PROTO");
  EXPECT_EQ(choice, (std::array{-1, -1, 0}));
  v2.end(context);
}

TEST_F(TunerPlugin, OlderInterfacesMakeTheSameChoice) {
  write("allreduce,0,99,pat,simple,1,-1,-1\nallreduce,0,99,tree,ll,4,1,8\n");
  void* context = nullptr;
  const auto& v4 = find<InterfaceV4>("ncclTunerPlugin_v4");
  ASSERT_EQ(v4.start(8, 1, log, &context), 0);
  Costs costs;
  v4.choose(context, kAllReduce, 8, 1, costs.data(), 7, 3, 0, &costs.channels);
  EXPECT_EQ(costs.choice(), (std::array{6, 2, 1}));
  v4.end(context);

  const auto& v3 = find<InterfaceV3>("ncclTunerPlugin_v3");
  ASSERT_EQ(v3.start(8, 1, log, &context), 0);
  costs = {};
  v3.choose(context, kAllReduce, 8, 1, costs.data(), 6, 3, &costs.channels);  // 2.22 has no PAT
  EXPECT_EQ(costs.choice(), (std::array{0, 0, 4}));
  v3.end(context);

  const auto& v2 = find<InterfaceV2>("ncclTunerPlugin_v2");
  ASSERT_EQ(v2.start(8, 1, log, &context), 0);
  std::array choice{-1, -1, 0};
  v2.choose(context, kAllReduce, 100, 0, 0, 1, &choice[0], &choice[1], &choice[2]);
  EXPECT_EQ(choice, (std::array{-1, -1, 0}));
  v2.choose(context, kAllReduce, 8, 0, 0, 1, &choice[0], &choice[1], &choice[2]);
  EXPECT_EQ(choice, (std::array{0, 0, 0}));
  v2.end(context);
}

TEST_F(TunerPlugin, ReadsATableAsPeopleSaveIt) {
  for (const char* text :
       {"\xEF\xBB\xBF# a,b\r\n\r\nallreduce,0,9,tree,ll,4,1,8\r\n",
        "\"# a\",\"b\"\n\"AllReduce\", 0 ,9,Tree,LL,4,1,8,,,\n,,,\n", "allreduce;0;9;tree;ll;4;1;8",
        "allreduce\t0\t9\ttree\tll\t4\t1\t8 # small, so few\r"}) {
    write(text);
    EXPECT_EQ(choose(kAllReduce, 8), (std::array{0, 0, 4})) << text;
  }
}

TEST_F(TunerPlugin, RefusesAMalformedTableByLine) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"alltoall,0,9,tree,ll,4,1,8", "collective 'alltoall'"},
      {"allreduce,0,9,rign,ll,4,1,8", "algorithm 'rign'"},
      {"allreduce,0,9,tree,ll64,4,1,8", "protocol 'll64'"},
      {"allreduce,0,1M,tree,ll,4,1,8", "max_bytes is '1m'"},
      {"allreduce,10,9,tree,ll,4,1,8", "max_bytes is '9'"},
      {"allreduce,-1,9,tree,ll,4,1,8", "min_bytes"},
      {"allreduce,0,9,tree,ll,0,1,8", "channels is '0'"},
      {"allreduce,0,9,tree,ll,65,1,8", "channels is '65'"},
      {"allreduce,0,9,tree,ll,4,1", "not 7"}};
  for (const auto& [line, cause] : faults) {
    write("# rules\r\n" + line + "\n");
    EXPECT_EQ(choose(kAllReduce, 8)[0], -1) << line;
    EXPECT_NE(last_warning.find(path + ":2: "), std::string::npos) << last_warning;
    EXPECT_NE(last_warning.find(cause), std::string::npos) << last_warning;
  }
  write("");
  EXPECT_EQ(choose(kAllReduce, 8)[0], -1);
  std::remove(path.c_str());
  EXPECT_EQ(choose(kAllReduce, 8)[0], -1);
  EXPECT_NE(last_warning.find("cannot read"), std::string::npos);
  unsetenv("NCCL_TUNER_CONFIG_FILE");
  EXPECT_EQ(choose(kAllReduce, 8)[0], -1);
  EXPECT_NE(last_warning.find("set NCCL_TUNER_CONFIG_FILE"), std::string::npos);
}

}  // namespace
}  // namespace ringside::tuner
