#include "bench/runtime/watchdog/emergency.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <mutex>

namespace ringside {
namespace {

std::mutex mutex;  // for the next two
std::optional<emergency::Raised> first_raised;
std::function<void()> chosen_action;

std::atomic<int> caught_signal = 0;
std::atomic<int> final_code = 0;
std::atomic<int> abort_socket = -1;
std::array<char, 256> last_words;  // plain bytes, which outlast the exit handlers
std::atomic<size_t> last_words_length = 0;

std::string line_of(const std::string& message) { return "ringside: " + message + '\n'; }

void write_unless_blocked(std::string_view line) {
  if (pollfd output{STDERR_FILENO, POLLOUT}; !line.empty() && poll(&output, 1, 100) > 0) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
  }
}

void note_signal(int signal) {
  const int interrupted = errno;
  caught_signal = signal;
  emergency::wake_watchdog();
  errno = interrupted;
}

void handle_stop_signals(void (*handler)(int)) {
  for (const int signal : {SIGTERM, SIGINT}) {
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

// MPI_Abort would send the same line of the PMI protocol, but may not be called from here.
[[noreturn]] void leave(int /*signal*/) {
  write_unless_blocked({last_words.data(), last_words_length});
  auto line = std::to_array("cmd=abort exitcode=0\n");
  line[line.size() - 3] = static_cast<char>('0' + final_code);
  if (abort_socket >= 0 && send(abort_socket, line.data(), line.size() - 1, MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
    sleep(1);  // to be ended by the launcher, which would otherwise take this for a crash
  _exit(final_code);
}

}  // namespace

void emergency::raise(const std::string& reason, Cause cause) {
  const std::lock_guard lock(mutex);
  if (!first_raised) first_raised = {reason, cause};
  wake_watchdog();
}

std::optional<emergency::Raised> emergency::raised() {
  const std::lock_guard lock(mutex);
  return first_raised;
}

int emergency::wake_descriptor() {
  static const int descriptor = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
  return descriptor;
}

void emergency::wake_watchdog() { eventfd_write(wake_descriptor(), 1); }

void emergency::set_last_action(std::function<void()> action) {
  const std::lock_guard lock(mutex);
  chosen_action = std::move(action);
}

std::function<void()> emergency::last_action() {
  const std::lock_guard lock(mutex);
  return chosen_action;
}

StopSignals::StopSignals() {
  emergency::wake_descriptor();  // the handler may not be the one to make it
  handle_stop_signals(note_signal);
  std::signal(SIGXFSZ, SIG_IGN);  // a file that reaches its size limit then fails as on a full disk
}

StopSignals::~StopSignals() { handle_stop_signals(SIG_DFL); }

int StopSignals::caught() { return caught_signal; }

const char* StopSignals::name(int signal) { return signal == SIGINT ? "SIGINT" : "SIGTERM"; }

void say(const std::string& message) { write_unless_blocked(line_of(message)); }

void set_last_words(const std::string& message) {
  last_words_length = line_of(message).copy(last_words.data(), last_words.size());
}

void exit_now(ExitCode code, const Launcher& launcher) {
  final_code = static_cast<int>(code);
  abort_socket = launcher.abort_socket;
  leave(0);
}

void exit_within(double seconds, ExitCode code, const Launcher& launcher) {
  final_code = static_cast<int>(code);
  abort_socket = launcher.abort_socket;
  std::signal(SIGALRM, leave);
  alarm(static_cast<unsigned>(std::ceil(seconds)));
}

}  // namespace ringside
