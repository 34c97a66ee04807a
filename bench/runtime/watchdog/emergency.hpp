// What asks the watchdog to end the job, and the ways out that need nothing of the process to be in working
// order.
#pragma once

#include <functional>
#include <optional>

#include "bench/model/enums.hpp"
#include "bench/model/errors.hpp"
#include "bench/system/launcher.hpp"

namespace ringside {

// A failure that the main thread cannot report, because it waits for work that will never end. Any thread may
// call these.
namespace emergency {

// Only the first is kept.
void raise(const std::string& reason, Cause cause);

struct Raised {
  std::string reason;
  Cause cause = Cause::None;
};
std::optional<Raised> raised();

// The eventfd that wakes the watchdog's thread. The first call makes it, and must follow `fork_ranks`. From
// then on a signal handler may call `wake_watchdog` too.
int wake_descriptor();
void wake_watchdog();

// What to do just before the watchdog ends this process, such as stopping kernels that wait for ever. The
// main thread has then been stopped for good. The action must take no more than a second or so.
void set_last_action(std::function<void()> action);
std::function<void()> last_action();

}  // namespace emergency

// While it lasts, SIGTERM and SIGINT wake the watchdog. One that was ignored, as under nohup, stays so.
class StopSignals {
 public:
  StopSignals();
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
