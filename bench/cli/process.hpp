// A child process that is waited for.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ringside {

struct ProcessSpec {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;  // NAME=VALUE, over this process's own
  std::filesystem::path log;             // takes its stdout and stderr
  std::optional<double> timeout_s;       // after which it is asked to stop, and soon after that killed
};

struct ProcessEnd {
  int exit_code = 0;         // as a shell gives it: 128 and the number, for a signal
  bool interrupted = false;  // this process was asked to stop, and passed that on
  bool timed_out = false;
};

// Throws InputError where the program cannot be started.
ProcessEnd run_process(const ProcessSpec& spec);

}  // namespace ringside
