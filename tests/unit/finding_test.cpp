#include "bench/model/outcome.hpp"

#include <gtest/gtest.h>

#include "bench/results/diagnosis.hpp"

namespace ringside {
namespace {

const Finding kSlow{"node3", "it is slow"};
const Finding kDoubt{"", "too few launches", ExitCode::Inconclusive};
const Finding kRemark{"skipped", "no GPU", ExitCode::Ok};

TEST(Findings, TheGravestSetsTheExitCodeInAnyOrder) {
  EXPECT_EQ(exit_code_for(RunStatus::Ok), ExitCode::Ok);
  EXPECT_EQ(exit_code_for(RunStatus::Ok, {kRemark}), ExitCode::Ok);
  EXPECT_EQ(exit_code_for(RunStatus::Ok, {kDoubt, kRemark}), ExitCode::Inconclusive);
  EXPECT_EQ(exit_code_for(RunStatus::Ok, {kSlow, kDoubt}), ExitCode::Finding);
  EXPECT_EQ(exit_code_for(RunStatus::Ok, {kDoubt, kSlow}), ExitCode::Finding);
}

TEST(Findings, AFailureOutranksThem) {
  EXPECT_EQ(exit_code_for(RunStatus::WrongData, {kSlow}), ExitCode::WrongData);
  EXPECT_EQ(exit_code_for(RunStatus::Timeout, {kSlow}), ExitCode::Timeout);
  EXPECT_EQ(exit_code_for(RunStatus::Error, {kSlow}), ExitCode::Failure);
  EXPECT_EQ(exit_code_for(RunStatus::Incomplete, {kSlow}), ExitCode::Failure);
}

TEST(Findings, EachReadsWithItsSubject) {
  EXPECT_EQ(summary_of({kSlow, kDoubt}), "node3: it is slow; too few launches");
}

TEST(Findings, OnlyAHealthyDiagnosisHasNone) {
  Diagnosis diagnosis;
  EXPECT_TRUE(findings_of(diagnosis).empty());
  diagnosis.verdict = Verdict::Inconclusive;
  EXPECT_EQ(exit_code_for(RunStatus::Ok, findings_of(diagnosis)), ExitCode::Inconclusive);
  diagnosis = {.verdict = Verdict::Suspects, .suspects = {{.ends = {{"node3"}}, .evidence = {"it is slow"}}}};
  EXPECT_EQ(exit_code_for(RunStatus::Ok, findings_of(diagnosis)), ExitCode::Finding);
  EXPECT_EQ(summary_of(findings_of(diagnosis)), kSlow.text());
}

TEST(Outcome, ACauseStaysWithItsReason) {
  Outcome outcome{.status = RunStatus::Error, .reason = "first", .cause = Cause::NothingRan};
  outcome.worsen({.status = RunStatus::Error, .reason = "second", .cause = Cause::NcclFailed});
  Report report;
  end_report(report, outcome);
  EXPECT_EQ(report.reason, "first");
  EXPECT_EQ(report.cause, Cause::NothingRan);
  end_report(report, {RunStatus::Timeout, "third"});
  EXPECT_EQ(report.reason, "third");
  EXPECT_EQ(report.cause, Cause::None);
  end_report(report, {});
  EXPECT_EQ(report.status, RunStatus::Timeout);
}

}  // namespace
}  // namespace ringside
