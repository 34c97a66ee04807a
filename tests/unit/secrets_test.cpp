#include "bench/model/secrets.hpp"

#include <gtest/gtest.h>

#include "bench/formats/cluster/pairs_csv.hpp"

namespace ringside {
namespace {

TEST(Secrets, NamesAreJudgedByTheirWords) {
  for (const char* name : {"NCCL_DB_PASS", "NCCL_DBPASS", "NCCL_PASS2", "NCCL_DB_PWD", "NCCL_DB_PW",
                           "UCX_ACCESSKEY", "FI_CXI_AUTH_KEY", "RCCL_API_TOKENS", "HSA_Secret",
                           "NCCL_AUTHORIZATION", "NCCL_GITHUB_PAT", "NCCL_CREDS", "NCCL_KEY_ID"}) {
    EXPECT_TRUE(is_secret_name(name)) << name;
    EXPECT_FALSE(is_recorded_setting(name)) << name;
  }
  for (const char* name : {"NCCL_IB_PKEY", "UCX_RKEY_PTR_SEG_SIZE", "NCCL_PAT_ENABLE",
                           "FI_EFA_TX_MIN_CREDITS", "FI_PROVIDER", "RCCL_MSCCL_ENABLE",
                           "HSA_NO_SCRATCH_RECLAIM", "UCX_MEM_BYPASS", "FI_MR_KEY_SIZE", "NCCL_MNNVL_UUID"}) {
    EXPECT_TRUE(is_recorded_setting(name)) << name;
  }
  for (const char* name : {"TOKENIZERS_PARALLELISM", "MAX_TOKENS", "--tokens", "--token-spread"})
    EXPECT_FALSE(is_secret_name(name)) << name;
}

TEST(Secrets, OnlyTheSecretPartOfAValueIsHidden) {
  const std::string token = "hf_" + std::string(34, 'x');
  for (const auto& [text, clean] : std::vector<std::pair<std::string, std::string>>{
           {"http://me:pw@proxy:80/a", "http://***@proxy:80/a"},
           {"redis://:p/w@x y@db", "redis://***@db"},
           {"http://a,https://word@b", "http://a,https://***@b"},
           {"me:pw@db", "me:***@db"},
           {"me:wJal/rXU+t@bucket/a", "me:***@bucket/a"},
           {"https://a/b?x=1&access_token=abc", "https://a/b?x=1&access_token=***"},
           {"host=a password=b&c port=1", "host=a password=*** port=1"},
           {R"({"api_key": "a b", "port": 1})", R"({"api_key": "***", "port": 1})"},
           {"-v --password abc -n 2", "-v --password *** -n 2"},
           {"Authorization: Bearer abc", "Authorization: ***"},
           {"-H Bearer abc", "-H Bearer ***"},
           {"Authorization=Basic YTpi x=1", "Authorization=*** x=1"},
           {"x-api-key: abc", "x-api-key: ***"},
           {"{user: me, password: abc }", "{user: me, password: *** }"},
           {"use " + token + " here", "use *** here"}}) {
    EXPECT_EQ(without_secrets(text), clean);
    EXPECT_EQ(without_secrets(clean), clean);
  }
}

TEST(Secrets, OrdinaryValuesStay) {
  for (const char* text : {"", "=mlx5_0:1,mlx5_1:1", "allgather:PAT;allreduce:ring", "http://auth:8080/a",
                           "/opt/keys:/opt/nccl@2.30/lib", "/data/hf_models_of_the_last_year",
                           "a:", "key=", "expert_parallel/mpi/host/tokens=128/token_spread=0.5",
                           "unknown key: x", "registry:5000/nccl@sha256:12ab", "/lib:./nccl@2.30/lib"}) {
    EXPECT_EQ(without_secrets(text), text);
  }
}

TEST(Secrets, IdsThatDifferInASecretStayApart) {
  const auto cleaned = [](const std::string& id) {
    CaseResult result{.id = id};
    remove_secrets(result);
    return result.id;
  };
  const std::string id = cleaned("barrier/mpi/host/ranks=2/env=A=1+HF_TOKEN=a/mode=throughput");
  EXPECT_EQ(id, "barrier/mpi/host/ranks=2/env=A=1+HF_TOKEN=hidden~e40c/mode=throughput");
  EXPECT_EQ(cleaned(id), id);
  EXPECT_NE(cleaned("barrier/mpi/host/ranks=2/env=A=1+HF_TOKEN=b/mode=throughput"), id);
  EXPECT_EQ(cleaned("/op=a//env=A=1"), "/op=a//env=A=1");
}

TEST(Secrets, AFailedLinksReasonIsFiltered) {
  LinkRow row;
  row.reason = "no answer from redis://me:pw@db";
  EXPECT_NE(link_to_csv(row, {Endpoint{"a"}}).find("no answer from redis://***@db"), std::string::npos);
}

}  // namespace
}  // namespace ringside
