// Repeats a launcher command, and interleaves its environments or two sides.
#pragma once

#include <optional>
#include <vector>

#include "bench/model/errors.hpp"
#include "bench/results/output.hpp"

namespace ringside {

struct LaunchOptions {
  struct Side {
    std::optional<std::string> script;  // for the shell, in place of `words`
    std::vector<std::string> settings;  // NAME=VALUE
  };

  std::string folder;
  int64_t rounds = 1;
  bool append = false;
  std::optional<double> timeout_s;  // for each job
  std::vector<std::string> words;
  Side baseline;  // both are empty where there is one side
  Side candidate;
};

// Returns the gravest of the launches' exit codes. Throws InputError, or std::runtime_error when interrupted.
ExitCode launch(const LaunchOptions& options, const Console& console);

}  // namespace ringside
