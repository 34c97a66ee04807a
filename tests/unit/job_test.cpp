// The parts of the job library that need no MPI.
#include <gtest/gtest.h>

#include <sstream>

#include "bench/job/accept/sweeps.hpp"
#include "bench/job/stages.hpp"
#include "bench/model/case_key.hpp"
#include "bench/ops/backend_table.hpp"

namespace ringside {
namespace {

std::vector<PlannedCase> cases_of(const SweepRequest& request) {
  return make_plan(request, {16, backends_for(/*gpus=*/true), Memory::Device}, {}).cases;
}

// The ranks of a job meet in every case and sample, so any other difference would hang it.
TEST(AcceptSweeps, ARestingRankRunsTheSameCasesOnLittleData) {
  for (const bool quick : {false, true}) {
    const AcceptSweeps sweeps{.quick = quick, .on_nccl = true, .memory_bytes = int64_t{80} << 30};
    for (const auto sweep : {&AcceptSweeps::gpus, &AcceptSweeps::hosts}) {
      const std::vector<PlannedCase> working = cases_of((sweeps.*sweep)(false));
      const std::vector<PlannedCase> resting = cases_of((sweeps.*sweep)(true));
      ASSERT_EQ(working.size(), resting.size());
      for (size_t i = 0; i < working.size(); ++i) {
        EXPECT_EQ(CaseKey(working[i].id).without({"size", "shape"}),
                  CaseKey(resting[i].id).without({"size", "shape"}));
        EXPECT_EQ(working[i].spec.sampling.iterations, resting[i].spec.sampling.iterations);
        EXPECT_LE(resting[i].spec.size_bytes, 4096);
      }
    }
  }
}

TEST(AcceptSweeps, TheJobsSizeFollowsTheNetworkAndFitsInMemory) {
  const AcceptSweeps sweeps{.on_nccl = true, .memory_bytes = int64_t{80} << 30};
  EXPECT_EQ(cases_of(sweeps.job(48, 8)).back().spec.size_bytes, int64_t{4} << 30);
  EXPECT_EQ(cases_of(sweeps.job(48, 1)).back().spec.size_bytes, int64_t{1} << 30);
  EXPECT_EQ(cases_of(sweeps.job(0, 1)).back().spec.size_bytes, int64_t{2} << 20);
}

TEST(Survey, AFileIsSurveyedWithoutAJob) {
  const std::string file = RINGSIDE_SOURCE_DIR "/tests/data/topology/hwloc.xml";
  std::ostringstream out;
  EXPECT_TRUE(survey_files({file}, {.earlier = file}, out).empty());
  EXPECT_NE(out.str().find("differences: none"), std::string::npos) << out.str();
  EXPECT_THROW(survey_files({RINGSIDE_SOURCE_DIR "/tests/data/import/osu.log"}, {}, out), InputError);
}

}  // namespace
}  // namespace ringside
