// What a rank's main thread is doing, as its watchdog's thread sees it.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <array>
#include <cstdint>

#include "bench/model/enums.hpp"

namespace ringside {

// Plain bytes, so that ranks can exchange it.
struct Whereabouts {
  enum class Activity : uint8_t { Mixed, Polling, Asleep, InKernel };

  uint64_t meetings = 0;  // see Progress
  bool moving = false;
  Activity activity = Activity::Mixed;
  bool has_stack = false;  // without it, the next two say nothing
  bool in_mpi = false;
  std::array<char, 64> library{};  // that Ringside has called; empty in its own code
  std::array<char, 48> phase{};
  std::array<char, 512> failure{};
  bool in_emergency = false;  // `failure` and `cause` are then the emergency's
  Cause cause = Cause::None;
  bool dozes = false;  // see Progress
};

// What is known without a look at the main thread.
Whereabouts own_progress_and_failure();

class MainThread {
 public:
  MainThread();  // the calling one

  // From another thread; it takes about half a second. It interrupts the main thread, so it is only for a job
  // that is about to end.
  [[nodiscard]] Whereabouts look() const;

  // From another thread. The main thread never runs again.
  void freeze() const;

 private:
  pthread_t thread_;
  pid_t id_;
};

}  // namespace ringside
