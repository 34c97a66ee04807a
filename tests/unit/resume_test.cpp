#include "bench/results/resume.hpp"

#include "bench/formats/run_folder.hpp"
#include "bench/model/errors.hpp"
#include "tests/unit/in_folder.hpp"

namespace ringside {
namespace {

class Resume : public InFolder {
 protected:
  // A job that was killed after the first cases, which ended like this.
  void leave(const std::vector<CaseStatus>& statuses) {
    RunInfo earlier = run;
    earlier.started = "2026-01-01T00:00:00Z";
    const RunFolder files(folder, /*overwrite=*/true);
    files.start(earlier);
    for (size_t i = 0; i < statuses.size(); ++i)
      files.append({.id = plan.cases[i].id, .status = statuses[i], .time_us = Summary{1, 1, 1, 1, 1, 1, 1}});
  }

  std::string refusal() {
    try {
      take_over(folder, plan, run);
    } catch (const InputError& error) {
      return error.what();
    }
    return "none";
  }

  Plan plan{.cases = {{.id = "a"}, {.id = "b"}, {.id = "c"}}};
  RunInfo run{.ranks = 2, .planned_cases = 3, .hosts = {{"old", {0, 1}}}, .plan_digest = "1234"};
};

TEST_F(Resume, AnEmptyFolderKeepsNothing) {
  EXPECT_TRUE(take_over(folder, plan, run).empty());
  EXPECT_TRUE(run.resumed_from.empty());
}

TEST_F(Resume, OtherHostsOfTheSameKindGoOnAndTheEarlierOnesAreRecorded) {
  leave({CaseStatus::Ok, CaseStatus::Skipped});
  run.hosts[0].name = "new";
  EXPECT_EQ(take_over(folder, plan, run).size(), 2U);
  ASSERT_EQ(run.resumed_from.size(), 1U);
  EXPECT_EQ(run.resumed_from[0].cases, 2);
  EXPECT_EQ(run.resumed_from[0].hosts.at(0).name, "old");
}

TEST_F(Resume, WhatEndedTheJobIsTriedAgainButWrongDataStays) {
  for (const CaseStatus last : {CaseStatus::Timeout, CaseStatus::Error, CaseStatus::WrongData}) {
    run.resumed_from.clear();
    leave({CaseStatus::Error, last});
    EXPECT_EQ(take_over(folder, plan, run).size(), last == CaseStatus::WrongData ? 2U : 1U);
  }
}

TEST_F(Resume, OtherSettingsAreRefusedButLoggingIsFree) {
  leave({CaseStatus::Ok});
  run.environment.emplace_back("NCCL_DEBUG", "INFO");
  EXPECT_EQ(refusal(), "none");
  run.environment.emplace_back("NCCL_ALGO", "Tree");
  EXPECT_TRUE(refusal().ends_with("NCCL_ALGO was not set, and is now Tree")) << refusal();
}

TEST_F(Resume, CasesInAnotherOrderAreRefused) {
  leave({CaseStatus::Ok, CaseStatus::Ok});
  std::swap(plan.cases[1], plan.cases[2]);
  EXPECT_TRUE(refusal().ends_with("its case 2, b, is not the one that was planned there")) << refusal();
}

TEST_F(Resume, ASoakIsRefused) {
  run.soak = {.seconds = 60};
  leave({CaseStatus::Ok});
  EXPECT_TRUE(refusal().ends_with("it is a soak")) << refusal();
}

}  // namespace
}  // namespace ringside
