// The output of `links`. The watchdog's thread may call it while the main thread is stuck elsewhere.
#pragma once

#include <chrono>
#include <mutex>

#include "bench/formats/cluster/pairs_csv.hpp"
#include "bench/formats/run_folder.hpp"

namespace ringside {

// Rank 0's.
class LinksRecorder {
 public:
  LinksRecorder(RunFolder folder, RunInfo run, std::vector<Endpoint> endpoints);

  void add(const std::vector<LinkRow>& rows);
  [[nodiscard]] const PairResults& results() const { return results_; }

  // Only the first call counts. It takes in the stuck pairs that ranks have left word of.
  Report finish(RunStatus status, const std::string& reason);

 private:
  std::recursive_mutex mutex_;
  RunFolder folder_;
  Report report_;
  PairResults results_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

// A stuck rank cannot use MPI, so it leaves a file for rank 0. That works where the two share the folder.
void leave_word_of_stuck_pair(const std::filesystem::path& folder, int rank, const std::string& csv_rows);

}  // namespace ringside
