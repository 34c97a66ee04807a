// `ringside run` as a child of this process, with its results read as they are written.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bench/model/result.hpp"

namespace ringside::compat {

struct Job {
  std::string config;           // only rank 0's is read
  int timeout_s = 0;            // for start-up, and for one case
  int own_ranks = 1;            // that this process stands for
  bool through_mpirun = false;  // the child is a launcher that starts those; otherwise it forks them
  std::string out;              // where the results stay; empty for $RINGSIDE_OUT, or else nowhere
  std::vector<std::pair<std::string, std::string>> environment;
};

class ResultListener {
 public:
  virtual ~ResultListener() = default;

  // An exception from either ends the child.
  virtual void start(const RunInfo& run) = 0;
  virtual void add(const CaseResult& result) = 0;
};

// Returns the child's exit code, as a shell gives it. Only rank 0 has results, and so a listener. A signal is
// passed on, and ends this process once the child has gone.
int run_child(const Job& job, ResultListener* listener);

// To stdout, at once. Throws std::system_error.
void print(std::string_view text);

}  // namespace ringside::compat
