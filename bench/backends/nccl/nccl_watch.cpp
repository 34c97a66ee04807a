#include "bench/backends/nccl/nccl_watch.hpp"

#include "bench/backends/nccl/nccl_library.hpp"
#include "bench/runtime/progress.hpp"
#include "bench/runtime/watchdog/emergency.hpp"

namespace ringside {
namespace {

using namespace std::chrono_literals;

constexpr auto kBetweenLooks = 250ms;  // rare enough not to show in the times of a rank that has one CPU
constexpr auto kWaitForMeeting = 3s;
constexpr auto kWaitForAbort = 1s;

}  // namespace

NcclWatch::NcclWatch(const NcclLibrary& library) : library_(library), thread_(&NcclWatch::watch, this) {
  emergency::set_last_action([this] { abort_all(); });
}

NcclWatch::~NcclWatch() {
  emergency::set_last_action({});
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  woken_.notify_all();
  thread_.join();
}

void NcclWatch::add(ncclComm* comm) {
  const std::lock_guard lock(mutex_);
  comms_.insert(comm);
}

void NcclWatch::remove(ncclComm* comm) {
  const std::lock_guard lock(mutex_);
  comms_.erase(comm);
}

void NcclWatch::note_failed_call(const std::string& message) {
  const std::lock_guard lock(mutex_);
  failed_call_ = {message, own_progress.meetings(), Clock::now() + kWaitForMeeting};
}

// An abort may hang, so it is made on this thread and without the lock. As one group, all the communicators'
// kernels are told to stop before any is waited for.
void NcclWatch::watch() {
  std::unique_lock lock(mutex_);
  while (!woken_.wait_for(lock, kBetweenLooks, [&] { return stopping_ || aborting_; })) look();
  if (!aborting_) return;
  const std::set<ncclComm*> comms = comms_;
  lock.unlock();
  library_.group_start();
  for (ncclComm* comm : comms) library_.abort(comm);
  library_.group_end();
  lock.lock();
  comms_.clear();
  woken_.notify_all();
}

void NcclWatch::look() {
  constexpr int kInProgress = 7;
  for (ncclComm* comm : comms_) {
    int status = 0;
    if (library_.async_error(comm, &status) == 0 && status != 0 && status != kInProgress)
      emergency::raise(library_.failure_text(status, "communicating"), Cause::NcclFailed);
  }
  if (!failed_call_) return;
  const bool has_met = own_progress.meetings() >= failed_call_->meetings + 2;  // it arrived, and it left
  if (has_met) {
    failed_call_.reset();
  } else if (Clock::now() >= failed_call_->deadline) {
    emergency::raise(failed_call_->message, Cause::NcclFailed);
  }
}

void NcclWatch::abort_all() {
  std::unique_lock lock(mutex_);
  aborting_ = true;
  woken_.notify_all();
  woken_.wait_for(lock, kWaitForAbort, [&] { return comms_.empty(); });
}

}  // namespace ringside
