// Rank 0's output during a run: the folder, and the rows on standard output. The watchdog's thread may call
// it while the main thread is stuck elsewhere.
#pragma once

#include <chrono>
#include <mutex>

#include "bench/formats/run_folder.hpp"
#include "bench/formats/trace_file.hpp"
#include "bench/model/limits.hpp"

namespace ringside {

class Recorder {
 public:
  Recorder(RunFolder folder, std::optional<std::string> trace_path);

  void start(const RunInfo& run, const std::vector<std::string>& notes);
  void begin(const CaseResult& unmeasured);
  void end(const CaseResult& result, const Timeline& timeline = {});
  void finish(RunStatus status, const std::string& reason);

  // Ends the case in hand, and the run, as timed out. It does nothing before `start` or after `finish`.
  void time_out(const std::string& reason);

  [[nodiscard]] size_t missed_cases() const { return cases_that_missed(report_); }

 private:
  void print(const std::string& lines, const std::string& progress = {}) const;
  [[nodiscard]] double elapsed_s() const;

  std::recursive_mutex mutex_;
  RunFolder folder_;
  std::optional<std::string> trace_path_;
  std::optional<TraceFile> trace_;
  Report report_;
  std::optional<CaseResult> in_hand_;
  bool running_ = false;
  bool on_terminal_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace ringside
