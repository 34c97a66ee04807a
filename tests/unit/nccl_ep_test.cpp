// What is skipped before NCCL EP or the network module can fail on it.
#include <gtest/gtest.h>

#include "bench/backends/nccl/nccl_version.hpp"
#include "bench/backends/nccl_ep/nccl_ep_limits.hpp"
#include "bench/model/errors.hpp"
#include "bench/ops/expert/reference.hpp"

namespace ringside {
namespace {

template <class Check>
std::string refusal_of(Check check) {
  try {
    check();
  } catch (const Unsupported& refusal) {
    return refusal.what();
  }
  return "";
}

kernels::ExpertShape shape_of(ExpertParams own) {
  own.combine = CombineMode::DirectSend;
  return expert_shape({.own = own}, 8, 0);
}

TEST(NcclEp, NamesTheLimitThatAShapeBreaks) {
  const auto refusal = [](const kernels::ExpertShape& shape, int blocks = 132) {
    return refusal_of([&] { check_nccl_ep_shape(shape, blocks); });
  };
  EXPECT_EQ(refusal(shape_of({})), "");
  EXPECT_EQ(refusal(shape_of({}), 19), "");
  EXPECT_EQ(refusal(shape_of({}), 18), "NCCL EP needs 19 blocks for 256 experts, and a rank has 18");
  EXPECT_EQ(refusal(shape_of({.dispatch_dtype = DispatchType::Fp8E4m3})), "NCCL EP 0.1 does not support FP8");
  EXPECT_TRUE(refusal(shape_of({.model = {2880, 128, 4}})).ends_with("7168, 8192"));
  EXPECT_NE(refusal(shape_of({.model = {4096, 512, 10}})).find("top_k of at most 9"), std::string::npos);
  EXPECT_EQ(refusal(shape_of({.model = {4096, 512, 10}, .layout = ExpertLayout::Flat})), "");
  EXPECT_NE(refusal(shape_of({.model = {4096, 8, 2}, .tokens = 3})).find("multiple of 4"), std::string::npos);
  EXPECT_TRUE(refusal(expert_shape({}, 8, 0)).ends_with("its combine is direct_send"));
}

TEST(NcclEp, HighThroughputTakesFewBlocksOnlyAcrossHosts) {
  const kernels::ExpertShape flat = shape_of({.layout = ExpertLayout::Flat});
  EXPECT_EQ(nccl_ep_default_blocks(flat, 132), 16);
  EXPECT_EQ(nccl_ep_default_blocks(shape_of({}), 132), 132);
  EXPECT_EQ(refusal_of([&] { check_nccl_ep_domains(flat, 64, 8); }), "");
  EXPECT_NE(refusal_of([&] { check_nccl_ep_domains(flat, 64, 4); }), "");
}

TEST(NcclEp, ALaterInterfaceIsRefused) {
  EXPECT_EQ(refusal_of([] { check_nccl_ep_version(1); }), "");
  EXPECT_EQ(refusal_of([] { check_nccl_ep_version(103); }), "");
  EXPECT_EQ(refusal_of([] { check_nccl_ep_version(200); }),
            "NCCL EP 0.2.0 is newer than 0.1, whose interface Ringside knows");
}

TEST(NetworkModule, RunsOnlyOnALibraryThatItsHeadersAllow) {
  EXPECT_EQ(device_code_mismatch(23007, 23007), "");
  EXPECT_EQ(device_code_mismatch(23100, 23203), "");
  EXPECT_EQ(device_code_mismatch(23007, 23203),
            "this build's network module needs NCCL 2.30.7 exactly, and the library is 2.32.3");
  EXPECT_EQ(device_code_mismatch(23203, 23007),
            "this build's network module needs NCCL 2.32.3 or later, and the library is 2.30.7");
  EXPECT_TRUE(device_code_mismatch(0, 23203).starts_with("this build has no network module"));
}

}  // namespace
}  // namespace ringside
