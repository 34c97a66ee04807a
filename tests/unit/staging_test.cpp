#include <gtest/gtest.h>

#include "bench/backends/mpi/staging_choice.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

using enum TransferChoice;

MpiFacts over_ucx(const char* transports) {
  return {.claims_cuda = true, .ucx_loaded = true, .ucx_tls = transports};
}

TEST(Staging, UcxNeedsCudaCopy) {
  for (const char* list :
       {"all", "rc,cuda", "tcp,cuda_copy,cuda_ipc", "rc,\\cuda_copy", "^tcp", "^cuda_ipc,gdr_copy"})
    EXPECT_EQ(choose_transfer(over_ucx(list)), DirectAsAware) << list;
  for (const char* list :
       {"tcp", "rc,sm,self", "rc,cuda_ipc,gdr_copy", "rc,rocm", "rc,\\cuda", "^cuda", "^ud,cuda_copy", ""})
    EXPECT_EQ(choose_transfer(over_ucx(list)), StagedForUcx) << list;
  EXPECT_EQ(choose_transfer({.claims_cuda = true, .ucx_loaded = true}), DirectAsAware);
}

TEST(Staging, UcxTlsCountsOnlyWhereUcxMayCarryTheData) {
  MpiFacts facts = over_ucx("tcp");
  for (const char* pml : {"ob1", "^ucx", "^cm,ucx"}) {
    facts.pml = pml;
    EXPECT_EQ(choose_transfer(facts), DirectAsAware) << pml;
  }
  for (const char* pml : {"ucx", "ob1,ucx", "^cm", ""}) {
    facts.pml = pml;
    EXPECT_EQ(choose_transfer(facts), StagedForUcx) << pml;
  }
  facts.ucx_loaded = false;
  EXPECT_EQ(choose_transfer(facts), DirectAsAware);
}

TEST(Staging, TheUserHasTheLastWord) {
  EXPECT_EQ(choose_transfer({.wish = "auto"}), StagedAsUnaware);
  EXPECT_EQ(choose_transfer({.wish = "never"}), DirectAsAsked);
  EXPECT_EQ(choose_transfer({.wish = "always", .claims_cuda = true}), StagedAsAsked);
  EXPECT_THROW(choose_transfer({.wish = "yes"}), InputError);
}

TEST(Staging, OneRankThatMustStageMakesAllStageAndSaysWhy) {
  for (const TransferChoice staged : {StagedForUcx, StagedAsUnaware, StagedAsAsked}) {
    for (const TransferChoice direct : {DirectAsAware, DirectAsAsked}) {
      EXPECT_EQ(field_text(transfer_fields(direct), "transfer"), "direct");
      EXPECT_EQ(field_text(transfer_fields(std::max(staged, direct)), "transfer"), "staged");
    }
  }
  EXPECT_EQ(field_text(transfer_fields(StagedForUcx), "transfer_reason"), "UCX_TLS leaves out cuda_copy");
}

}  // namespace
}  // namespace ringside
