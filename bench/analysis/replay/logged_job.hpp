// What a job's log comes to: its ranks and communicators, its distinct calls, and their order.
#pragma once

#include "bench/model/job_log.hpp"

namespace ringside {

struct JobCommunicator {
  std::vector<size_t> handles;  // those in the log; by rank in the communicator where it is complete
  bool complete = false;        // it has one handle for each of its ranks
};

// A rank is one GPU of one process.
struct JobRanks {
  int world_size = 0;              // at least the largest communicator's
  std::vector<std::string> names;  // of the ranks in the log, in the job's order as far as the log shows it
  std::vector<int> rank_of;        // each handle's place among those
  std::vector<JobCommunicator> communicators;
  std::vector<size_t> communicator_of;    // by handle
  std::optional<size_t> repeated_handle;  // the first whose rank already had one of that id

  [[nodiscard]] bool has_every_rank() const { return std::ssize(names) == world_size; }
  [[nodiscard]] std::vector<int> members_of(size_t communicator) const;
};

// `world_size` is 0 where the log alone must tell. Throws InputError where it is too small for the log, or
// where the log is of several jobs.
JobRanks find_ranks(const JobLog& log, int world_size);

// Each distinct call, weighted by how often a rank makes it. Throws InputError where they are too many.
JobProfile profile_of(const JobLog& log, const JobRanks& job);

// The steps to keep. The logs need agree only as far as the last of them.
struct StepWindow {
  size_t skip = 0;
  std::optional<size_t> steps;
};

struct OrderedJob {
  CallOrder order;
  size_t moved_steps = 0;  // collectives that some rank made later, after ones on other communicators
};

// Plays the job through. Throws InputError that names the ranks and lines where the logs disagree.
OrderedJob order_of(const JobLog& log, const JobRanks& job, const StepWindow& window);

}  // namespace ringside
