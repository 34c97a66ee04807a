// A command that `launch` repeats, and how each of its jobs is started and judged.
#pragma once

#include <optional>

#include "bench/formats/run_folder.hpp"
#include "bench/model/environment.hpp"
#include "bench/model/outcome.hpp"
#include "bench/system/process.hpp"

namespace ringside {

// One side of an interleaved launch, or the only one.
struct LaunchSeries {
  std::filesystem::path folder;
  std::vector<std::string> words;     // with the placeholder where the job's folder goes
  std::vector<std::string> settings;  // NAME=VALUE
  int64_t last_number = 0;
  std::vector<Environment> environments;  // those that its sweep has asked for
};

// Makes the command take each job's folder, and finds the last launch's number. A `script`, which is for the
// shell, takes the place of the words. Throws InputError.
LaunchSeries checked_series(LaunchSeries series, std::string script, bool append);

// Launches of both shapes in one folder would hide each other from `report`. Throws InputError.
void require_shape(const std::filesystem::path& out, bool two_sides);

struct JobEnd {
  ExitCode code = ExitCode::Ok;
  std::string message;
  Report report;  // incomplete, and of 0 ranks, where the job left none
  bool interrupted = false;
};

inline constexpr const char* kLaunchLog = "launch.log";

// Runs the command into a new folder. Without an environment, its sweep is asked whether it needs any. Throws
// InputError where nothing could be started.
JobEnd run_job(const LaunchSeries& series, const std::filesystem::path& folder,
               const Environment* environment, std::optional<double> timeout_s);

// One launch of a sweep of environments: a job for each, whose reports become one.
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
