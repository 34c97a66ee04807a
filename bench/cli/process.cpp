#include "bench/cli/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstring>
#include <utility>

#include "bench/model/errors.hpp"

namespace ringside {
namespace {

std::vector<std::string> merged_environment(const std::vector<std::string>& settings) {
  std::vector<std::string> merged;
  for (char** entry = environ; *entry != nullptr; ++entry) merged.emplace_back(*entry);
  for (const std::string& setting : settings) {
    const std::string name = setting.substr(0, setting.find('=') + 1);
    std::erase_if(merged, [&](const std::string& entry) { return entry.starts_with(name); });
    merged.push_back(setting);
  }
  return merged;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// The child leads a process group, so that a signal reaches a launcher that a shell started.
pid_t spawn(const ProcessSpec& spec, const sigset_t& mask) {
  std::vector<std::string> arguments = spec.arguments;
  std::vector<std::string> environment = merged_environment(spec.environment);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, spec.log.c_str(), O_WRONLY | O_CREAT | O_APPEND,
                                   0666);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0].c_str(), &files, &attributes,
                                 c_strings(arguments).data(), c_strings(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw InputError(fmt::format("cannot start {}: {}", arguments[0], std::strerror(error)));
  return child;
}

// Holds back the signals that `run_process` waits for. One that is ignored, as under nohup, stays ignored.
struct HeldSignals {
  sigset_t held{};
  sigset_t before{};

  HeldSignals() {
    std::signal(SIGCHLD, SIG_DFL);
    sigemptyset(&held);
    for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) {
      struct sigaction action {};
      sigaction(signal, nullptr, &action);
      if (action.sa_handler != SIG_IGN) sigaddset(&held, signal);
    }
    sigprocmask(SIG_BLOCK, &held, &before);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { sigprocmask(SIG_SETMASK, &before, nullptr); }
};

}  // namespace

ProcessEnd run_process(const ProcessSpec& spec) {
  const HeldSignals signals;
  const pid_t child = spawn(spec, signals.before);
  ProcessEnd end;
  int status = 0;
  const auto start = std::chrono::steady_clock::now();
  while (waitpid(child, &status, WNOHANG) == 0) {
    constexpr timespec kTick{0, 100'000'000};
    constexpr double kGraceS = 10;  // for a launcher to end its ranks
    const int signal = sigtimedwait(&signals.held, nullptr, &kTick);
    if (signal != SIGCHLD && signal > 0) {
      end.interrupted = true;
      kill(-child, signal);
    }
    const double late_s = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() -
                          spec.timeout_s.value_or(INFINITY);
    if (late_s > 0 && !std::exchange(end.timed_out, true)) kill(-child, SIGTERM);
    if (late_s > kGraceS) kill(-child, SIGKILL);
  }
  end.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return end;
}

}  // namespace ringside
