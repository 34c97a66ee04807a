#include "bench/results/launch_series.hpp"

#include "tests/unit/in_folder.hpp"

namespace ringside {
namespace {

JobEnd measured(const std::string& id) {
  return {.message = "ok",
          .report = {.status = RunStatus::Ok,
                     .run = {.ranks = 2, .planned_cases = 1, .environment = {{"SHARED", "1"}, {"OWN", id}}},
                     .cases = {{.id = id, .time_us = Summary{1, 1, 1, 1, 1, 1, 1}}}}};
}

// Its reason is in other words than a run's, which must not matter.
JobEnd all_skipped() {
  return {.code = ExitCode::Failure,
          .message = "exit 5",
          .report = {.status = RunStatus::Error,
                     .reason = "no case was measured",
                     .run = {.ranks = 2, .planned_cases = 1},
                     .cases = {{.id = "s", .status = CaseStatus::Skipped, .reason = "NCCL rejects this"}},
                     .cause = Cause::NothingRan}};
}

class Merged : public InFolder {
 protected:
  MergedLaunch launch{folder, {{"A=1", {{"A", "1"}}}, {"A=2", {{"A", "2"}}}}};
};

TEST_F(Merged, CasesComeInTheOrderOfTheEnvironmentsWithTheSettingsThatAllShare) {
  launch.add(1, measured("second"));
  launch.add(0, measured("first"));
  EXPECT_EQ(read_run(folder).status, RunStatus::Incomplete);
  EXPECT_EQ(launch.finish(), RunStatus::Ok);
  const Report report = read_run(folder);
  ASSERT_EQ(report.cases.size(), 2U);
  EXPECT_EQ(report.cases[0].id, "first");
  EXPECT_EQ(report.run.planned_cases, 2);
  EXPECT_EQ(field_text(report.run.environment, "SHARED"), "1");
  EXPECT_EQ(find_field(report.run.environment, "OWN"), nullptr);
}

TEST_F(Merged, AJobThatNeverStartedLeavesTheLaunchIncomplete) {
  launch.add(0, measured("first"));
  EXPECT_EQ(launch.finish(), RunStatus::Incomplete);
  EXPECT_EQ(read_run(folder).reason, "env A=2: its job was not started");
}

TEST_F(Merged, AJobThatDiedFailsTheLaunchAndLosesNoOther) {
  launch.add(0, {.code = ExitCode::Failure, .message = "exit 137"});
  launch.add(1, measured("second"));
  EXPECT_EQ(launch.finish(), RunStatus::Error);
  EXPECT_EQ(read_run(folder).cases.size(), 1U);
}

TEST_F(Merged, SkipsAloneFailTheLaunch) {
  JobEnd job = all_skipped();
  excuse_skipped(job);
  EXPECT_EQ(job.code, ExitCode::Ok);
  EXPECT_EQ(job.message, "skipped: NCCL rejects this");
  launch.add(0, job);
  launch.add(1, job);
  EXPECT_EQ(launch.finish(), RunStatus::Error);
  EXPECT_EQ(read_run(folder).cause, Cause::NothingRan);
}

TEST(ExcuseSkipped, AMissedExpectationIsStillAFinding) {
  JobEnd job = all_skipped();
  job.report.cases[0].missed = {"no time was measured"};
  excuse_skipped(job);
  EXPECT_EQ(job.code, ExitCode::Finding);
}

TEST(ExcuseSkipped, AnotherCauseOrATimeoutIsNotExcused) {
  JobEnd absent = all_skipped();
  absent.report.reason = "nothing ran";
  absent.report.cause = Cause::BackendAbsent;
  excuse_skipped(absent);
  EXPECT_EQ(absent.code, ExitCode::Failure);
  JobEnd late = all_skipped();
  late.code = ExitCode::Timeout;
  excuse_skipped(late);
  EXPECT_EQ(late.code, ExitCode::Timeout);
}

}  // namespace
}  // namespace ringside
