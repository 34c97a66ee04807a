// A command that `launch` repeats, and how each of its jobs is started and judged.
#pragma once

#include <optional>

#include "bench/cli/process.hpp"
#include "bench/model/environment.hpp"
#include "bench/model/launches.hpp"

namespace ringside {

// One side of an interleaved launch, or the only one.
struct Series {
  std::filesystem::path folder;
  std::vector<std::string> words;     // with the placeholder where the job's folder goes
  std::string script;                 // for the shell, in place of `words`
  std::vector<std::string> settings;  // NAME=VALUE
  int64_t last_number = 0;
  std::vector<Environment> environments;  // those that its sweep has asked for
};

// Makes the command take each job's folder, and finds the last launch's number. Throws InputError.
Series checked_series(Series series, bool append);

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
JobEnd run_job(const Series& series, const std::filesystem::path& folder, const Environment* environment,
               std::optional<double> timeout_s);

}  // namespace ringside
