// One launch of a sweep of environments: a job for each, whose reports become one.
#pragma once

#include "bench/cli/launch_series.hpp"
#include "bench/formats/run_folder.hpp"

namespace ringside {

class MergedLaunch {
 public:
  // The launch reads as incomplete, with the cases so far, until `finish`.
  MergedLaunch(const std::filesystem::path& folder, std::vector<Environment> environments);

  [[nodiscard]] std::filesystem::path job_folder(size_t environment) const;
  void add(size_t environment, const JobEnd& job);
  RunStatus finish();

 private:
  RunFolder folder_;
  std::vector<Environment> environments_;
  std::vector<std::optional<Report>> reports_;  // absent where the job has not run
};

// An environment under which every case is skipped is no failure, so long as another measures something and
// no case was expected to reach a figure.
void excuse_skipped(JobEnd& job);

}  // namespace ringside
