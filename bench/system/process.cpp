#include "bench/system/process.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <thread>
#include <utility>

#include "bench/model/errors.hpp"
#include "bench/system/host.hpp"

namespace ringside {

using namespace std::chrono_literals;

pid_t fork_child(int signal_at_end, const std::string& what) {
  std::signal(SIGCHLD, SIG_DFL);  // ignored, it would leave no exit code to wait for
  const pid_t parent = getpid();
  const pid_t child = fork();
  check_errno(child >= 0, what);
  if (child == 0 && signal_at_end != 0) {
    prctl(PR_SET_PDEATHSIG, signal_at_end);
    if (getppid() != parent) _exit(static_cast<int>(ExitCode::Failure));  // it has ended already
  }
  return child;
}

void redirect(int stream, const std::filesystem::path& file, int flags) {
  const int opened = open(file.c_str(), flags, 0666);
  check_errno(opened >= 0 && dup2(opened, stream) >= 0, "cannot open " + file.string());
  if (opened != stream) close(opened);
}

Pipe::Pipe(int flags) { check_errno(pipe2(ends_.data(), flags) == 0, "cannot make a pipe"); }

Pipe::~Pipe() {
  for (const int end : ends_) close(end);
}

void Pipe::close_write_end() { close(std::exchange(ends_[1], -1)); }

std::string Pipe::read() const {
  std::string bytes(4096, '\0');
  bytes.resize(std::max<ssize_t>(0, TEMP_FAILURE_RETRY(::read(ends_[0], bytes.data(), bytes.size()))));
  return bytes;
}

bool Pipe::await(int timeout_ms) const {
  pollfd readable{ends_[0], POLLIN, 0};
  return poll(&readable, 1, timeout_ms) > 0;
}

HeldSignals::HeldSignals(std::initializer_list<int> signals) {
  for (const int signal : signals) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&held_, signal);
  }
  sigprocmask(SIG_BLOCK, &held_, &before_);
}

HeldSignals::~HeldSignals() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

bool HeldSignals::any_came() const {
  sigset_t pending{};
  sigpending(&pending);
  sigandset(&pending, &pending, &held_);
  return sigisemptyset(&pending) == 0;
}

std::optional<int> HeldSignals::take() {
  constexpr timespec kWait{.tv_sec = 0, .tv_nsec = 100'000'000};
  const int signal = sigtimedwait(&held_, nullptr, &kWait);
  return signal > 0 ? std::optional(signal) : std::nullopt;
}

// The child's end of the pipe closes when the program starts. If it cannot, the pipe carries the reason.
Child::Child(std::vector<std::string> arguments, const std::function<void()>& prepare) {
  const std::string what = "cannot start " + arguments[0];
  Pipe failure;
  id_ = fork_child(SIGTERM, what);
  if (id_ == 0) {
    try {
      prepare();
      const sigset_t none{};
      sigprocmask(SIG_SETMASK, &none, nullptr);
      std::vector<char*> words(arguments.size() + 1);
      std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
      check_errno(execvp(words[0], words.data()) == 0, what);
    } catch (const std::exception& error) {
      dprintf(failure.write_end(), "%s", message_of(error));
    }
    _exit(static_cast<int>(ExitCode::Failure));
  }
  failure.close_write_end();
  if (const std::string reason = failure.read(); !reason.empty()) {
    waitpid(id_, nullptr, 0);
    throw std::runtime_error(reason);
  }
}

Child::~Child() {
  while (!exit_code()) {
    press_to_stop();
    std::this_thread::sleep_for(1ms);
  }
}

std::optional<int> Child::exit_code() {
  if (int status = 0; !exit_code_ && waitpid(id_, &status, WNOHANG) == id_)
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return exit_code_;
}

void Child::send(int signal) const { kill(getpgid(id_) == id_ ? -id_ : id_, signal); }

void Child::press_to_stop() {
  const auto now = std::chrono::steady_clock::now();
  if (!kill_from_) {
    kill_from_ = now + 10s;
    send(SIGTERM);
  } else if (now >= *kill_from_) {
    send(SIGKILL);
  }
}

ProcessEnd run_process(const ProcessSpec& spec) {
  HeldSignals signals{SIGCHLD, SIGINT, SIGTERM, SIGHUP};
  std::optional<Child> started;
  try {
    started.emplace(spec.arguments, [&] {
      setpgid(0, 0);
      redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
      redirect(STDOUT_FILENO, spec.log, O_WRONLY | O_CREAT | O_APPEND);
      dup2(STDOUT_FILENO, STDERR_FILENO);
      for (const std::string& setting : spec.environment) putenv(const_cast<char*>(setting.c_str()));
    });
  } catch (const std::runtime_error& error) {
    throw InputError(error.what());
  }
  Child& child = *started;
  const auto start = std::chrono::steady_clock::now();
  for (ProcessEnd end;;) {
    if (const std::optional<int> exit_code = child.exit_code()) {
      end.exit_code = *exit_code;
      return end;
    }
    if (const std::optional<int> signal = signals.take(); signal && *signal != SIGCHLD) {
      end.interrupted = true;
      child.send(*signal);
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    end.timed_out = spec.timeout_s && elapsed.count() > *spec.timeout_s;
    if (end.timed_out) child.press_to_stop();
  }
}

}  // namespace ringside
