// What communication costs a job's step, by its traces.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ringside {

// In a rank's mean step.
struct StepTimes {
  double step_us = 0;
  double communication_us = 0;  // in which some kernel of NCCL's ran
  double exposed_us = 0;        // of that, the time in which no other kernel did
};

// One distinct call, in a rank's mean step.
struct CallCost {
  std::string op;
  std::optional<int64_t> size_bytes;  // these three are unknown in an older trace
  std::string dtype;
  int ranks = 0;
  double calls = 0;
  double total_us = 0;
  double exposed_us = 0;
  double time_us = 0;                 // the median of one call, which includes waiting for the other ranks
  std::optional<double> shortest_us;  // the same on the rank that came last, where all its ranks have traces
  std::optional<double> alone_us;     // in a run of the replay
};

// The mean over the ranks that have traces.
struct JobStep {
  int ranks = 0;
  int traced_ranks = 0;
  size_t steps = 0;  // 0 where the traces mark none
  StepTimes times;
  std::vector<CallCost> calls;  // the most exposed first
};

}  // namespace ringside
