// NCCL's log lines, in the forms that its releases give them.
#include "bench/backends/nccl/nccl_choices.hpp"

#include <gtest/gtest.h>

namespace ringside {
namespace {

std::string log_of(std::initializer_list<std::string> lines) {
  std::string log;
  for (const std::string& line : lines) log += "host:1:1 [0] NCCL INFO " + line + "\n";
  return log;
}

std::string text_of(const Fields& fields) {
  std::string text;
  for (const auto& [name, value] : fields) text += name + "=" + to_text(value) + " ";
  return text;
}

std::string method(const std::string& line) {
  return text_of(chosen_method(log_of({line, "Connected all rings"})));
}

std::string setup_on(int nodes, const std::string& network) {
  return log_of({"Using network " + network,
                 "comm 0x1 rank 0 nRanks 8 nNodes " + std::to_string(nodes) + " localRanks 4"});
}

TEST(NcclChoices, ReadsEachFormOfAChoice) {
  EXPECT_EQ(method("AllReduce: 4096 Bytes -> Algo NVLS_TREE proto SIMPLE channel{Lo..Hi}={4..15}"),
            "algorithm=nvls_tree protocol=simple channels=12 ");
  EXPECT_EQ(method("4096 Bytes -> Algo 0 proto 1 time 12.500000"), "algorithm=tree protocol=ll128 ");
  EXPECT_EQ(method("AllReduce [Symmetric]: 64 Bytes -> Kernel AllReduce_AGxLL_R nchannels 2 nthreads 512"),
            "algorithm=symmetric kernel=AllReduce_AGxLL_R channels=2 ");
  EXPECT_EQ(method("AllGather [Copy Engine]: 64 Bytes -> cudaMemcpy"), "algorithm=copy_engine ");
  EXPECT_EQ(method("Channel 00/02 : 0 1"), "");
}

TEST(NcclChoices, ATunerIsLoadedOnceForAllCommunicators) {
  for (const char* line :
       {"TUNER/Plugin: Using ringside (v5)", "TUNER/Plugin: Using tuner plugin ringside"}) {
    NcclSetup setup("none", "ringside", "");
    setup.read(log_of({line}) + setup_on(1, "Socket"));
    EXPECT_EQ(text_of(setup.read(setup_on(2, "IB"))), "network=IB nodes=2 tuner=ringside ");
    EXPECT_EQ(setup.problem(), "");
  }
}

TEST(NcclChoices, AMissingTunerIsAProblem) {
  for (const char* line :
       {"TUNER/Plugin: Could not find: libnccl-tuner-mine.so. Using internal tuner plugin.",
        "TUNER/Plugin: Using internal tuner plugin."}) {
    NcclSetup setup("", "mine", "");
    setup.read(log_of({line}) + setup_on(1, "Socket"));
    EXPECT_TRUE(setup.problem().starts_with("NCCL_TUNER_PLUGIN is mine, but NCCL did not load it")) << line;
  }
}

TEST(NcclChoices, ANetworkPluginMustLoadAndBetweenNodesMustBeUsed) {
  const std::string loaded = log_of({"NET/Plugin: Loaded net plugin AWS Libfabric (v10)"});
  const auto problem = [](const std::string& log, const std::string& network = "") {
    NcclSetup setup("ofi", "", network);
    setup.read(log);
    return setup.problem();
  };
  EXPECT_EQ(problem(log_of({"NET/Plugin: Could not find: ofi libnccl-net-ofi.so"}) + setup_on(1, "Socket")),
            "NCCL_NET_PLUGIN is ofi, but NCCL did not load it: Could not find: ofi libnccl-net-ofi.so");
  EXPECT_NE(problem(loaded + setup_on(2, "Socket")).find("fell back"), std::string::npos);
  EXPECT_EQ(problem(loaded + setup_on(2, "AWS Libfabric")), "");
  EXPECT_EQ(problem(setup_on(2, "AWS Libfabric")), "");
  EXPECT_EQ(problem(loaded + setup_on(1, "Socket")), "");
  EXPECT_EQ(problem(loaded + setup_on(2, "Socket"), "Socket"), "");
}

}  // namespace
}  // namespace ringside
