// The process's signals, and the ways out that need nothing of it to be in working order.
#pragma once

#include <string>

#include "bench/model/errors.hpp"
#include "bench/runtime/watchdog/launcher.hpp"

namespace ringside {

// While it lasts, SIGTERM and SIGINT write to an eventfd. One that was ignored, as under nohup, stays so.
class StopSignals {
 public:
  explicit StopSignals(int wake_descriptor);
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  static int caught();  // 0 for none
  static const char* name(int signal);
};

// Prints a line, unless standard error is blocked.
void say(const std::string& message);

// Each also has the launcher end the other ranks with that code.
[[noreturn]] void exit_now(ExitCode code, const Launcher& launcher);
void exit_within(double seconds, ExitCode code, const Launcher& launcher);

// A line for `exit_within` to print if its time runs out.
void set_last_words(const std::string& message);

}  // namespace ringside
