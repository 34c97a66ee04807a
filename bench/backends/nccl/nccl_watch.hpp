// A thread that looks for NCCL's failures that no call returns, and raises an emergency.
//
// When a link dies, NCCL's own thread only notes an error in the communicator, and the kernels wait for ever.
// When a call fails on one rank, the other ranks may wait inside theirs.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

struct ncclComm;

namespace ringside {

struct NcclLibrary;

class NcclWatch {
 public:
  explicit NcclWatch(const NcclLibrary& library);
  NcclWatch(const NcclWatch&) = delete;
  NcclWatch& operator=(const NcclWatch&) = delete;
  ~NcclWatch();

  // A communicator is removed before it is destroyed. Those that are left are aborted if the watchdog ends
  // the job, since a process that exits with kernels running can leave an MPS daemon unusable.
  void add(ncclComm* comm);
  void remove(ncclComm* comm);

  // This becomes an emergency unless the ranks meet within a few seconds, and so all learn of it.
  void note_failed_call(const std::string& message);

 private:
  using Clock = std::chrono::steady_clock;

  struct FailedCall {
    std::string message;
    uint64_t meetings;  // this rank's count at the time
    Clock::time_point deadline;
  };

  void watch();
  void look();
  void abort_all();

  const NcclLibrary& library_;
  std::mutex mutex_;  // for the next four
  std::set<ncclComm*> comms_;
  std::optional<FailedCall> failed_call_;
  bool stopping_ = false;
  bool aborting_ = false;
  std::condition_variable woken_;
  std::thread thread_;
};

}  // namespace ringside
