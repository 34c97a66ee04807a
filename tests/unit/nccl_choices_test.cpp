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

std::string sent_via(const std::string& way) { return "Channel 00/1 : 0[3] -> 1[3] [send] via NET/" + way; }

std::string nics_after(const std::string& devices, std::initializer_list<std::string> call) {
  NcclSetup setup("", "", "");
  setup.read(log_of({devices}) + setup_on(2, "IB"));
  return text_of(setup.read_call(log_of(call)));
}

TEST(NcclChoices, NamesTheNicsThatACallConnectedThrough) {
  const std::string ib =
      "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_3:1:0/RoCE [2]mlx4_0:2/IB [RO]; OOB e0:10.0.0.1<0>";
  EXPECT_EQ(nics_after(ib, {sent_via("IB/1/GDRDMA/Shared"), sent_via("IB/1/GDRDMA")}), "nics=mlx5_3 ");
  EXPECT_EQ(nics_after(ib, {sent_via("IBext_v8/0"), sent_via("IBext_v8/2")}), "nics=mlx4_0:2 mlx5_0 ");
  EXPECT_EQ(nics_after(ib, {sent_via("IB/0(5)/GDRDMA")}), "");
  EXPECT_EQ(nics_after(ib, {"Channel 00/1 : 0[3] -> 1[3] via P2P/MNNVL"}), "");
  EXPECT_EQ(nics_after(ib, {sent_via("AWS Libfabric/2/GDRDMA")}), "nics=AWS_Libfabric/2 ");
  EXPECT_EQ(
      nics_after("NET/Socket : Using [0]lo:127.0.0.1<0> [1]eth1:fe80::1%eth1<0>", {sent_via("Socket/1")}),
      "nics=eth1 ");
}

TEST(NcclChoices, NamesBothPortsOfAMergedNic) {
  const std::string old_form = "NET/IB : Using [0]={[0] a:1/IB, [1] b:1/IB} [1]c:1/IB ; OOB e0:10.0.0.1<0>";
  EXPECT_EQ(nics_after(old_form, {sent_via("IB/0")}), "nics=a b ");
  EXPECT_EQ(nics_after(old_form, {sent_via("IB/1")}), "nics=c ");
  EXPECT_EQ(nics_after("NET/IB : Made virtual device [2] name=a+b speed=400000 ndevs=2", {sent_via("IB/2")}),
            "nics=a b ");
}

TEST(NcclChoices, NicsLastAsLongAsTheirCommunicator) {
  NcclSetup setup("", "", "");
  setup.read(log_of({"NET/IB : Using [0]a:1/IB [1]b:1/IB ; OOB e0"}) + setup_on(2, "IB"));
  setup.read_call(log_of({sent_via("IB/0")}));
  EXPECT_EQ(text_of(setup.read_call("")), "nics=a ");
  setup.read(setup_on(2, "IB"));
  EXPECT_EQ(text_of(setup.read_call(log_of({sent_via("IB/1")}))), "nics=b ");
}

TEST(NcclChoices, SeesNvlinkBetweenHosts) {
  const auto facts = [](const std::string& end) {
    return text_of(
        NcclSetup("", "", "").read(log_of({"Using network IB", "comm 0x1 rank 0 nRanks 2" + end})));
  };
  EXPECT_EQ(facts(" nNodes 1 localRanks 2 localRank 0 MNNVL 1"), "network=IB nodes=1 mnnvl=true ");
  EXPECT_EQ(facts(" nNodes 2 localRanks 1 localRank 0 MNNVL 0"), "network=IB nodes=2 ");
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
