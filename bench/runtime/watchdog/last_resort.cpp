#include "bench/runtime/watchdog/last_resort.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <csignal>

namespace ringside {
namespace {

std::atomic<int> caught_signal = 0;
std::atomic<int> wake_on_signal = -1;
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
  eventfd_write(wake_on_signal, 1);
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

StopSignals::StopSignals(int wake_descriptor) {
  wake_on_signal = wake_descriptor;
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
