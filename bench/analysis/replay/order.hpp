// Merges the ranks' logs into one order of steps, by playing the job through.
#pragma once

#include "bench/analysis/replay/job_ranks.hpp"
#include "bench/model/call_order.hpp"

namespace ringside {

// The steps to keep. The logs need agree only as far as the last of them.
struct StepWindow {
  size_t skip = 0;
  std::optional<size_t> steps;
};

struct OrderedJob {
  CallOrder order;
  size_t moved_steps = 0;  // collectives that some rank made later, after ones on other communicators
};

// Throws InputError that names the ranks and lines where the logs disagree.
OrderedJob order_of(const JobLog& log, const JobRanks& job, const StepWindow& window);

}  // namespace ringside
