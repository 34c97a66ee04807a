// Counts one communicator handle's calls, in memory that depends only on how many are distinct.
#pragma once

#include "bench/model/job_log.hpp"

namespace ringside {

// What the undamaged parts of a log show a job to send, by the communicator's ranks, the type and the count.
struct SentSizes {
  using Size = std::tuple<int, DataType, int64_t>;
  std::set<Size> alone;
  std::set<Size> perhaps_alone;  // away from the tears of a torn log, where lines may have gone with no trace
  std::set<Size> in_all_to_all;

  [[nodiscard]] bool has_all_to_all(int ranks, DataType dtype) const;
};

// Sends and receives wait here until it is clear whether they are an all-to-all, which is how frameworks
// wrote one before NCCL had the call. A run of them that may have lost lines waits for the end of the log.
// The members throw InputError where the distinct calls pass their limit.
class CallTally {
 public:
  explicit CallTally(bool round_sizes) : round_sizes_(round_sizes) {}

  // `tears` is how many the log has had so far.
  void add(const LoggedCall& call, int64_t tears, LoggedHandle& handle, JobLog& log);

  // At the end of the log: the first for every handle, and then the second.
  void end(int64_t tears, LoggedHandle& handle, SentSizes& sizes);
  void settle(const SentSizes& sizes, LoggedHandle& handle, JobLog& log) const;

 private:
  struct Run {
    std::vector<LoggedCall> calls;
    bool damaged = false;
    bool ends_torn_log = false;  // and begins as an all-to-all does

    // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0 that this generates
    auto operator<=>(const Run&) const = default;
  };

  [[nodiscard]] bool starts_again(const LoggedCall& call, const LoggedHandle& handle) const;
  [[nodiscard]] bool reaches_peer(int peer) const;
  [[nodiscard]] bool is_all_to_all(const Run& run, int ranks, const SentSizes& sizes) const;
  [[nodiscard]] SentSizes::Size size_of_call(const LoggedCall& call, int ranks) const;
  void flush(LoggedHandle& handle, bool ends_torn_log = false);
  void count(LoggedCall call, LoggedHandle& handle, int64_t times = 1) const;

  bool round_sizes_;
  int64_t tears_ = 0;  // at the last call
  std::vector<LoggedCall> waiting_;
  std::set<std::pair<bool, int>> peers_;  // of those, with their direction
  bool damaged_ = false;                  // they are beside a tear, or at an end of the log
  bool flushed_ = false;                  // they are not the handle's first calls
  std::map<Run, int64_t> doubtful_runs_;
  size_t doubtful_calls_ = 0;  // in those
};

}  // namespace ringside
