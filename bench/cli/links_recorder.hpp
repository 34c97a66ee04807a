// Rank 0's output of `links`. The watchdog's thread may call `finish` while the main thread is stuck
// elsewhere.
#pragma once

#include <chrono>
#include <mutex>

#include "bench/formats/cluster/pairs_csv.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/model/outcome.hpp"

namespace ringside {

class LinksRecorder {
 public:
  void start(RunFolder folder, RunInfo run, std::vector<Endpoint> endpoints);
  void add(const std::vector<LinkRow>& rows);
  [[nodiscard]] const PairResults& results() const { return results_; }

  // A second call can only make the status worse. Absent before `start`, or where the main thread is stuck in
  // here.
  std::optional<Report> finish(const Outcome& outcome);

 private:
  std::timed_mutex mutex_;
  std::optional<RunFolder> folder_;
  Report report_;
  PairResults results_;
  bool finished_ = false;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace ringside
