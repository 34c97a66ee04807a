#include "bench/runtime/forked_ranks.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "bench/runtime/watchdog/emergency.hpp"
#include "bench/system/host.hpp"
#include "bench/system/process.hpp"

namespace ringside {
namespace {

using namespace std::chrono_literals;

struct Link {
  int socket = -1;
  pid_t process = 0;
  std::string name;  // for messages
};

std::vector<Link> links;  // by place; a forked rank has only the one to the first
std::atomic<bool> ends_expected = false;
std::atomic<bool> waiting = false;

// How a process ended. It is not reaped, so this can be asked again.
siginfo_t end_of(pid_t process, int flags) {
  siginfo_t end{};
  while (waitid(P_PID, process, &end, WEXITED | WNOWAIT | flags) != 0 && errno == EINTR) {
  }
  return end;
}

void say_how_it_ended(const Link& link, const siginfo_t& end) {
  const char* how = end.si_code == CLD_EXITED ? "exited with code" : "was ended by signal";
  say(fmt::format("{} {} {}", link.name, how, end.si_status));
}

// This does a launcher's duty, on a thread of its own, since the main one may wait in NCCL for a dead rank.
// The watchdog takes the signal, ends the report and tells the other hosts.
void stop_job_at_first_end(const std::vector<Link>& watched) {
  constexpr auto kLookAgain = 200ms;
  constexpr auto kOwnExit = 5s;  // a watchdog that ends the job tells the ranks one by one
  constexpr auto kLastResort = 10s;
  for (; !ends_expected; std::this_thread::sleep_for(kLookAgain)) {
    for (const Link& link : std::span(watched).subspan(1)) {
      const siginfo_t end = end_of(link.process, WNOHANG);
      if (end.si_pid == 0 || ends_expected) continue;
      if (end.si_code == CLD_EXITED) std::this_thread::sleep_for(kOwnExit);
      say_how_it_ended(link, end);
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
      pause();  // the other rank has gone, and the job is about to be ended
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
    throw InputError("{}: '{}' is not a whole number from 1 to {}", kRanksPerProcessVariable, text, kMost);
  }
  return static_cast<int>(ranks);
}

}  // namespace

void fork_ranks() {
  const int ranks = ranks_asked_for();
  if (ranks == 1) return;
  constexpr const char* kFailed = "cannot start this process's ranks";
  const pid_t first = getpid();
  const int first_rank = find_launcher().rank * ranks;
  std::vector<Link> made(1);
  for (int place = 1; place < ranks; ++place) {
    std::array<int, 2> ends{};
    check_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, kFailed);
    const pid_t process = fork_child(SIGKILL, kFailed);
    if (process == 0) {
      close(ends[0]);
      for (const Link& link : std::span(made).subspan(1)) close(link.socket);
      links = {{ends[1], first}};
      own_place = {.index = place, .ranks = ranks, .first_process_id = first};
      return;
    }
    close(ends[1]);
    made.push_back({ends[0], process, fmt::format("rank {} on {}", first_rank + place, own_host_name())});
  }
  links = made;
  own_place = {.index = 0, .ranks = ranks, .first_process_id = first};
  std::thread(stop_job_at_first_end, made).detach();
}

void expect_ends() { ends_expected = true; }

ExitCode await_forked_ranks(ExitCode own) {
  if (!ends_expected) return own;  // they may wait for this rank, and go when it does
  for (int place = 1; place < std::ssize(links); ++place) {
    const siginfo_t end = end_of(links[place].process, 0);
    waitpid(links[place].process, nullptr, 0);
    if (own != ExitCode::Ok || (end.si_code == CLD_EXITED && end.si_status == 0)) continue;
    say_how_it_ended(links[place], end);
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
