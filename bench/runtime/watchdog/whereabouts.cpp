#include "bench/runtime/watchdog/whereabouts.hpp"

#include <execinfo.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <map>
#include <sstream>
#include <thread>

#include "bench/runtime/forked_ranks.hpp"
#include "bench/runtime/progress.hpp"
#include "bench/runtime/watchdog/emergency.hpp"
#include "bench/runtime/world.hpp"

namespace ringside {
namespace {

using namespace std::chrono_literals;
using Activity = Whereabouts::Activity;

std::array<void*, 256> frames;
std::atomic<int> frame_count = 0;

// The signal may have cut a sleep short, so the thread stays here until the other ranks have been seen too.
void take_stack(int /*signal*/) {
  frame_count = backtrace(frames.data(), frames.size());  // NOLINT(bugprone-signal-handler)
  sleep(1);
}

[[noreturn]] void stay(int /*signal*/) {
  for (;;) pause();
}

Activity watch_activity(pid_t thread) {
  constexpr int kLooks = 20;
  std::string states;
  for (int look = 0; look < kLooks; ++look) {
    std::this_thread::sleep_for(17ms);
    std::string line;
    std::getline(std::ifstream(fmt::format("/proc/self/task/{}/stat", thread)), line);
    if (const size_t name_end = line.rfind(") "); name_end != std::string::npos) states += line[name_end + 2];
  }
  if (std::ranges::count(states, 'D') == kLooks) return Activity::InKernel;
  if (std::ranges::count(states, 'R') >= kLooks - 1) return Activity::Polling;
  return std::ranges::count(states, 'S') >= kLooks * 4 / 5 ? Activity::Asleep : Activity::Mixed;
}

// By address; each holds up to the next. dladdr would wait for the loader's lock, which a stuck thread may
// hold.
std::map<uintptr_t, std::string> mapped_files() {
  std::map<uintptr_t, std::string> files{{0, ""}};
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    uintptr_t from = 0;
    uintptr_t to = 0;
    char dash = 0;
    std::istringstream(line) >> std::hex >> from >> dash >> to;
    const size_t slash = line.rfind('/');
    files[from] = slash == std::string::npos ? "" : line.substr(slash + 1);
    files.try_emplace(to);
  }
  return files;
}

bool is_language_runtime(std::string_view file) {
  constexpr auto kNames = name_list("libc.", "libc-", "libm.", "libm-", "libpthread", "libstdc++", "libc++",
                                    "libgcc", "libfmt", "libasan", "libubsan");
  return file.empty() || std::ranges::any_of(kNames, [&](auto name) { return file.starts_with(name); });
}

template <size_t N>
void put(std::array<char, N>& place, const std::string& text) {
  text.copy(place.data(), N - 1);
}

void read_stack(std::span<void* const> stack, Whereabouts& where) {
  const auto file_at = [files = mapped_files()](auto* code) {
    return std::prev(files.upper_bound(reinterpret_cast<uintptr_t>(code)))->second;
  };
  const std::string program = file_at(&take_stack);
  const std::string mpi = file_at(&PMPI_Init);
  // One that stops short of the program's entry point would pass for a stack without MPI.
  where.has_stack = stack.size() > 2 && file_at(stack.back()) == program;
  if (!where.has_stack) return;
  for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
    const std::string file = file_at(*frame);
    where.in_mpi |= file == mpi;
    if (where.library[0] == 0 && file != program && !is_language_runtime(file)) put(where.library, file);
  }
  // A rank that waits in a meeting is at times between two calls of MPI.
  if (where.library[0] == 0 && where.meetings % 2 == 1) {
    where.in_mpi = true;
    put(where.library, mpi);
  }
}

}  // namespace

Whereabouts own_progress_and_failure() {
  const std::optional<emergency::Raised> raised = emergency::raised();
  Whereabouts where{.meetings = own_progress.meetings(),
                    .in_emergency = raised.has_value(),
                    .cause = raised ? raised->cause : Cause::None,
                    .dozes = own_progress.dozes()};
  put(where.phase, own_progress.phase_text());
  put(where.failure, raised ? raised->reason : untold_failure());
  return where;
}

// RHEL 8's C library has no gettid.
MainThread::MainThread() : thread_(pthread_self()), id_(static_cast<int>(syscall(SYS_gettid))) {
  backtrace(frames.data(), 1);  // the first call loads a library, which a signal handler may not
}

Whereabouts MainThread::look() const {
  Whereabouts where = own_progress_and_failure();
  const uint64_t calls = own_progress.calls();
  where.activity = watch_activity(id_);
  where.moving = where.meetings != own_progress.meetings() || calls != own_progress.calls();
  if (where.moving || where.activity == Activity::InKernel) return where;
  std::signal(SIGRTMAX - 1, take_stack);
  pthread_kill(thread_, SIGRTMAX - 1);
  for (int look = 0; look < 100 && frame_count == 0; ++look) std::this_thread::sleep_for(10ms);
  read_stack(std::span(frames).first(frame_count), where);
  if (waits_for_forked_rank()) {  // it waits for others, just as a rank that polls inside MPI does
    where.in_mpi = true;
    where.activity = Activity::Polling;
  }
  return where;
}

void MainThread::freeze() const {
  std::signal(SIGRTMAX - 2, stay);
  pthread_kill(thread_, SIGRTMAX - 2);
}

}  // namespace ringside
