#include "bench/results/recorder.hpp"

#include <sstream>

#include "tests/unit/in_folder.hpp"

namespace ringside {
namespace {

// A soak of one case.
class Soak : public InFolder {
 protected:
  Soak() {
    const RunInfo run{.ranks = 2, .planned_cases = 1, .soak = SoakInfo{.seconds = 60}};
    recorder.start(RunFolder(folder, /*overwrite=*/false), {.run = run}, {}, {"a note"});
  }

  void passes(int count, double time_us, CaseStatus status = CaseStatus::Ok) {
    for (int pass = 0; pass < count; ++pass) {
      recorder.begin({.id = "a"});
      CaseResult result{.id = "a", .status = status};
      if (status == CaseStatus::Ok)
        result.time_us = Summary{time_us, time_us, time_us, time_us, time_us, time_us, time_us};
      recorder.end(result, {});
      recorder.end_pass(0);
    }
  }

  std::ostringstream out;
  std::ostringstream errors;
  Recorder recorder{{out, errors}};
};

TEST_F(Soak, ASteadyOneHasNoFindings) {
  passes(32, 100);
  EXPECT_TRUE(recorder.findings().empty());
  ASSERT_TRUE(recorder.finish({}));
  EXPECT_EQ(read_run(folder).status, RunStatus::Ok);
  EXPECT_NE(out.str().find("# a note\n"), std::string::npos);
  EXPECT_NE(out.str().find("# soak: passes 32, stalls 0, cases that drifted 0;"), std::string::npos);
  EXPECT_EQ(errors.str(), "");
}

TEST_F(Soak, DriftIsAFindingAndIsPrintedOnce) {
  passes(16, 100);
  passes(16, 150);
  EXPECT_EQ(exit_code_for(RunStatus::Ok, recorder.findings()), ExitCode::Finding);
  recorder.finish({});
  recorder.finish({RunStatus::Timeout, "shutdown hung"});
  EXPECT_EQ(errors.str(), "ringside: 1 of 1 cases drifted\n");
  EXPECT_EQ(read_run(folder).status, RunStatus::Timeout);
}

TEST_F(Soak, WrongDataInALaterPassIsOnDiskAtOnceAndOutlastsAStall) {
  passes(2, 100);
  passes(1, 0, CaseStatus::WrongData);
  EXPECT_EQ(read_run(folder).cases.at(0).status, CaseStatus::WrongData);
  recorder.begin({.id = "a"});
  recorder.finish({RunStatus::Timeout, "stuck"});
  EXPECT_EQ(read_run(folder).status, RunStatus::WrongData);
  EXPECT_EQ(read_run(folder).cases.at(0).status, CaseStatus::WrongData);
}

TEST_F(Soak, AStallInALaterPassReplacesTheCaseAndKeepsItsHistory) {
  passes(3, 100);
  recorder.begin({.id = "a"});
  recorder.finish({RunStatus::Timeout, "stuck"});
  passes(1, 100);  // from a main thread that wakes up late
  const Report report = read_run(folder);
  ASSERT_EQ(report.cases.size(), 1U);
  EXPECT_EQ(report.cases[0].status, CaseStatus::Timeout);
  EXPECT_EQ(report.cases[0].soak.value_or(SoakResult{}).passes, 3);
}

}  // namespace
}  // namespace ringside
