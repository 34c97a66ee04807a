// The folder that holds one run: cases.jsonl, report.json, cases.csv and kernels.csv.
#pragma once

#include <filesystem>

#include "bench/model/result.hpp"

namespace ringside {

inline constexpr const char* kLinksFile = "links.csv";  // which a run of `links` has too

class RunFolder {
 public:
  // Creates the folder. Throws InputError where it cannot be written, or holds results and `overwrite` is
  // off.
  RunFolder(std::filesystem::path path, bool overwrite);

  // Replaces earlier results with a report that reads as incomplete until `finish`.
  void start(const RunInfo& run) const;
  void append(const CaseResult& result) const;
  void finish(const Report& report) const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

bool holds_run(const std::filesystem::path& folder);
bool is_run_file(const std::filesystem::path& file);  // by its name

// Reads a run's folder or its report.json. The cases of a run that did not finish come from cases.jsonl, less
// a torn last line. Throws InputError.
Report read_run(const std::filesystem::path& path);

// The report of a run that is named by its folder or by that file.
std::filesystem::path report_file(const std::filesystem::path& path);

}  // namespace ringside
