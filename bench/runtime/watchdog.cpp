#include "bench/runtime/watchdog.hpp"

#include <cstdlib>

#include "bench/model/errors.hpp"

namespace ringside {

using Clock = std::chrono::steady_clock;

Watchdog::Watchdog(double seconds_per_step, std::function<void(const std::string&)> last_words)
    : allowance_(
          std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds_per_step))),
      last_words_(std::move(last_words)),
      deadline_(Clock::now() + allowance_),
      thread_(&Watchdog::watch, this) {}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Watchdog::begin(std::string step) {
  const std::lock_guard lock(mutex_);
  step_ = std::move(step);
  deadline_ = Clock::now() + allowance_;
}

// The lock is kept to the end, so that a main thread that wakes up late starts nothing new.
void Watchdog::watch() {
  std::unique_lock lock(mutex_);
  while (!stopping_ && Clock::now() < deadline_) wake_.wait_until(lock, Clock::time_point(deadline_));
  if (stopping_) return;
  last_words_(step_);
  std::_Exit(static_cast<int>(ExitCode::Timeout));
}

}  // namespace ringside
