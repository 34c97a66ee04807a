// Counts one communicator handle's calls, in memory that depends only on how many are distinct.
#pragma once

#include <set>

#include "bench/model/job_log.hpp"

namespace ringside {

// Sends and receives wait here until it is clear whether they are an all-to-all, which is how frameworks
// wrote one before NCCL had the call. Both members throw InputError where the distinct calls pass their
// limit.
class CallTally {
 public:
  explicit CallTally(bool round_sizes) : round_sizes_(round_sizes) {}

  void add(const LoggedCall& call, LoggedHandle& handle, JobLog& log);
  void flush(LoggedHandle& handle);

 private:
  [[nodiscard]] bool starts_again(const LoggedCall& call, const LoggedHandle& handle) const;
  void count(LoggedCall call, LoggedHandle& handle) const;

  bool round_sizes_;
  std::vector<LoggedCall> waiting_;
  std::set<std::pair<bool, int>> peers_;  // of those, with their direction
};

}  // namespace ringside
