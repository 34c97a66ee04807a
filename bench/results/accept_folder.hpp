// Writes the files that stand for the whole of an `accept` job: accept.json, diagnosis.json and report.html.
#pragma once

#include <mutex>

#include "bench/formats/folder_lock.hpp"
#include "bench/model/outcome.hpp"
#include "bench/results/accepted_results.hpp"

namespace ringside {

// The watchdog's thread may call `end_suddenly` at any time.
class AcceptFolder {
 public:
  AcceptFolder(std::filesystem::path folder, bool overwrite)
      : folder_(std::move(folder)), overwrite_(overwrite) {}

  // On rank 0. Keeps other jobs out, and removes earlier results. Throws InputError where the folder cannot
  // be written, is another job's, or holds results and `overwrite` is off.
  void take();

  // On every rank, once rank 0 has written: its name for the folder, and the job's time of starting.
  void announce(std::filesystem::path folder, std::string started);

  // On rank 0. Stores the record, and the verdict on all that the folder holds so far.
  Diagnosis write(const Acceptance& acceptance);

  // On any rank. `run` stands for a job that had written nothing yet.
  void end_suddenly(const Outcome& outcome, const RunInfo& run);

 private:
  void take_unlocked();
  Diagnosis write_unlocked(const Acceptance& acceptance);

  std::timed_mutex mutex_;
  std::filesystem::path folder_;
  bool overwrite_;
  std::string started_;
  std::optional<FolderLock> lock_;
  AcceptedResults results_;
  bool ended_ = false;
};

}  // namespace ringside
