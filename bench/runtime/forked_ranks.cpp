#include "bench/runtime/forked_ranks.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <csignal>
#include <system_error>
#include <thread>

#include "bench/runtime/watchdog/last_resort.hpp"

namespace ringside {
namespace {

using namespace std::chrono_literals;

struct Link {
  int socket = -1;
  pid_t process = 0;
};

std::vector<Link> links;  // by place; a forked rank has only the one to the first
std::atomic<bool> ends_expected = false;
std::atomic<bool> waiting = false;

void check(bool worked) {
  if (!worked) throw std::system_error(errno, std::generic_category(), "cannot start this process's ranks");
}

std::string name_at(int place) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("rank {} on {}", find_launcher().rank + place, host.data());
}

// It leaves the process to be waited for again.
siginfo_t end_of(pid_t process, int flags) {
  siginfo_t end{};
  while (waitid(P_PID, process, &end, WEXITED | WNOWAIT | flags) != 0 && errno == EINTR) {
  }
  return end;
}

std::string how(const siginfo_t& end) {
  return fmt::format("{} {}", end.si_code == CLD_EXITED ? "exited with code" : "was ended by signal",
                     end.si_status);
}

// This does a launcher's duty, on a thread of its own, since the main one may wait in NCCL for a dead rank.
// The watchdog takes the signal, ends the report and tells the other hosts.
void stop_job_at_first_end(const std::vector<Link>& watched, const std::vector<std::string>& names) {
  constexpr auto kLookAgain = 200ms;
  constexpr auto kOwnExit = 5s;  // a watchdog that ends the job tells the ranks one by one
  constexpr auto kLastResort = 10s;
  for (; !ends_expected; std::this_thread::sleep_for(kLookAgain)) {
    for (size_t place = 1; place < watched.size(); ++place) {
      const siginfo_t end = end_of(watched[place].process, WNOHANG);
      if (end.si_pid == 0 || ends_expected) continue;
      if (end.si_code == CLD_EXITED) std::this_thread::sleep_for(kOwnExit);
      say(fmt::format("{} {}", names[place], how(end)));
      kill(getpid(), SIGTERM);
      std::this_thread::sleep_for(kLastResort);
      _exit(static_cast<int>(ExitCode::Failure));
    }
  }
}

// Waking from sleep would make a rank late for its sample, so a short wait polls. It yields, since all the
// ranks may have one CPU between them.
template <class Byte, class Move>
void move_all(int socket, short event, std::span<Byte> bytes, Move move) {
  const auto sleep_from = std::chrono::steady_clock::now() + 2ms;
  waiting = true;
  while (!bytes.empty()) {
    const ssize_t moved = move(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (moved > 0) {
      bytes = bytes.subspan(moved);
    } else if (moved == 0 || (errno != EAGAIN && errno != EINTR)) {
      if (event == POLLOUT) break;
      pause();
    } else if (std::chrono::steady_clock::now() < sleep_from) {
      std::this_thread::yield();
    } else {
      pollfd ready{socket, event, 0};
      poll(&ready, 1, -1);
    }
  }
  waiting = false;
}

int ranks_asked_for() {
  constexpr int kMost = 1024;
  const char* text = std::getenv(kRanksPerProcessVariable);
  if (text == nullptr) return 1;
  char* rest = nullptr;
  const int64_t ranks = std::strtol(text, &rest, 10);
  if (*rest != '\0' || ranks < 1 || ranks > kMost) {
    throw InputError(
        fmt::format("{}: '{}' is not a whole number from 1 to {}", kRanksPerProcessVariable, text, kMost));
  }
  return static_cast<int>(ranks);
}

}  // namespace

void fork_ranks() {
  const int ranks = ranks_asked_for();
  if (ranks == 1) return;
  std::signal(SIGCHLD, SIG_DFL);  // ignored, it would leave no exit code to wait for
  const pid_t first = getpid();
  std::vector<Link> made(1);
  for (int place = 1; place < ranks; ++place) {
    std::array<int, 2> ends{};
    check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
    const pid_t process = fork();
    check(process >= 0);
    close(ends[process == 0 ? 0 : 1]);
    if (process == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != first) _exit(static_cast<int>(ExitCode::Failure));
      for (const Link& link : std::span(made).subspan(1)) close(link.socket);
      links = {{ends[1], first}};
      own_place = {place, ranks, first};
      return;
    }
    made.push_back({ends[0], process});
  }
  links = made;
  own_place = {0, ranks, first};
  std::vector<std::string> names;
  for (int place = 0; place < ranks; ++place) names.push_back(name_at(place));
  std::thread(stop_job_at_first_end, made, names).detach();
}

void expect_ends() { ends_expected = true; }

ExitCode await_forked_ranks(ExitCode own) {
  if (!ends_expected) return own;  // they may wait for this rank, and go when it does
  for (int place = 1; place < std::ssize(links); ++place) {
    const siginfo_t end = end_of(links[place].process, 0);
    waitpid(links[place].process, nullptr, 0);
    if (own != ExitCode::Ok || (end.si_code == CLD_EXITED && end.si_status == 0)) continue;
    say(fmt::format("{} {}", name_at(place), how(end)));
    const bool timed_out = end.si_code == CLD_EXITED && end.si_status == static_cast<int>(ExitCode::Timeout);
    own = timed_out ? ExitCode::Timeout : ExitCode::Failure;
  }
  return own;
}

void send_to_place(int place, std::span<const std::byte> message) {
  const size_t bytes = message.size();
  move_all(links[place].socket, POLLOUT, std::as_bytes(std::span<const size_t>(&bytes, 1)), send);
  move_all(links[place].socket, POLLOUT, message, send);
}

std::vector<std::byte> receive_from_place(int place) {
  size_t bytes = 0;
  move_all(links[place].socket, POLLIN, std::as_writable_bytes(std::span<size_t>(&bytes, 1)), recv);
  std::vector<std::byte> message(bytes);
  move_all(links[place].socket, POLLIN, std::span<std::byte>(message), recv);
  return message;
}

bool waits_for_forked_rank() { return waiting; }

}  // namespace ringside
