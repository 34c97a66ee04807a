// From a job's NCCL logs or PyTorch traces to its profile, and a config of its calls.
#pragma once

#include "bench/analysis/replay/logged_job.hpp"
#include "bench/formats/replay/log_reader.hpp"
#include "bench/results/output.hpp"

namespace ringside {

struct ReplayRequest {
  std::vector<std::string> logs;
  LogOptions options;
  StepWindow window;                  // of an ordered replay
  int ranks = 0;                      // 0 where the logs are of all the ranks
  std::optional<std::string> config;  // without it, only the profile is printed
  bool overwrite = false;
};

// Throws InputError.
void replay_logs(const ReplayRequest& request, const Console& console);

}  // namespace ringside
