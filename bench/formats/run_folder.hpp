// The folder that holds one run: cases.jsonl, report.json, cases.csv, kernels.csv and a large job's ranks.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <span>

#include "bench/formats/folder_lock.hpp"
#include "bench/model/result.hpp"

namespace ringside {

inline constexpr const char* kLinksFile = "links.csv";  // which a run of `links` has too
inline constexpr const char* kSoakFile = "soak.csv";    // and a soak

inline constexpr const char* kTopologyFile = "topology.json";  // of a survey

// How long the watchdog waits for a main thread that is writing to the folder.
inline constexpr std::chrono::milliseconds kWaitForWriter(1500);

class RunFolder {
 public:
  // Creates the folder, and keeps other jobs out of it while this or a copy lives. Throws InputError where it
  // cannot be written, is another job's, or holds results and `overwrite` is off.
  RunFolder(std::filesystem::path path, bool overwrite, const std::string& job = own_job());

  // Replaces earlier results with a report that reads as incomplete until `finish`. The `kept` cases are on
  // disk at every moment.
  void start(const RunInfo& run, std::span<const CaseResult> kept = {}) const;
  void replace_journal(std::span<const CaseResult> cases) const;
  // Returns the case as it is stored, which in a large job takes far less memory.
  CaseResult append(const CaseResult& result) const;  // NOLINT(modernize-use-nodiscard)
  void finish(const Report& report) const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  std::shared_ptr<FolderLock> lock_;
};

// Creates `stem`, or else the first of `stem`-2, `stem`-3, ... that no other job has made. Throws InputError.
std::filesystem::path make_fresh_folder(const std::filesystem::path& stem);

bool holds_run(const std::filesystem::path& folder);
bool holds_early_end(const std::filesystem::path& folder);  // of a job that never began to measure
void remove_run(const std::filesystem::path& folder);
bool is_run_file(const std::filesystem::path& file);  // by its name

// Reads a run's folder or its report.json. The cases of a run that did not finish come from cases.jsonl, less
// a torn last line. A large job's lists of ranks and groups are left to `load_rank_lists`. Throws InputError.
Report read_run(const std::filesystem::path& path);

// The report of a run that is named by its folder or by that file.
std::filesystem::path report_file(const std::filesystem::path& path);

}  // namespace ringside
