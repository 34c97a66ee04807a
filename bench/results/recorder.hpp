// Rank 0's output during a run: the folder, and the rows on the console. The watchdog's thread may call
// `finish` while the main thread is stuck elsewhere.
#pragma once

#include <chrono>
#include <mutex>

#include "bench/formats/run_folder.hpp"
#include "bench/formats/trace_file.hpp"
#include "bench/model/limits.hpp"
#include "bench/model/outcome.hpp"
#include "bench/results/output.hpp"
#include "bench/results/soak_log.hpp"

namespace ringside {

class Recorder {
 public:
  explicit Recorder(Console console) : console_(console) {}

  // `report` has the run, and the cases that are kept from an earlier job.
  void start(RunFolder folder, Report report, const std::optional<std::string>& trace_path,
             const std::vector<std::string>& notes);

  // These do nothing before `start`, and so on the other ranks, nor after `finish`.
  void begin(const CaseResult& unmeasured);
  void end(const CaseResult& result, const Timeline& timeline);
  void end_pass(int64_t resident_bytes);

  // A second call can only make the status worse. False before `start`, or where the main thread is stuck in
  // here.
  bool finish(const Outcome& outcome);

  [[nodiscard]] Findings findings() const { return findings_of(report_); }

 private:
  [[nodiscard]] std::string progress_line() const;
  void print(const std::string& lines, const std::string& progress = {}) const;
  [[nodiscard]] double elapsed_s() const;

  Console console_;
  std::timed_mutex mutex_;  // never held while printing, which may block
  std::optional<RunFolder> folder_;
  std::optional<TraceFile> trace_;
  std::optional<SoakLog> soak_;
  Report report_;
  int64_t kept_ = 0;
  std::optional<CaseResult> in_hand_;
  bool finished_ = false;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace ringside
