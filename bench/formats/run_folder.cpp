#include "bench/formats/run_folder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/formats/files.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/report_csv.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/formats/scan.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

constexpr const char* kReport = "report.json";
constexpr const char* kJournal = "cases.jsonl";
constexpr const char* kCases = "cases.csv";
constexpr const char* kKernels = "kernels.csv";
constexpr const char* kSteps = "steps.csv";
constexpr std::array kFiles{kReport, kJournal, kCases, kKernels, kSteps, kLinksFile, kSoakFile};

std::vector<CaseResult> read_journal(const fs::path& path) {
  FileReader file(path, kLargestReportBytes);
  std::vector<CaseResult> cases;
  std::string line;
  size_t number = 0;
  for (std::string_view piece = file.next(); !piece.empty(); piece = file.next()) {
    const auto parts = split(piece, '\n');
    for (size_t i = 0; i + 1 < parts.size(); ++i) {  // a whole line has its line end
      const std::string source = fmt::format("{}:{}", path.string(), ++number);
      line += parts[i];
      if (!trim(line).empty()) cases.push_back(case_from_json(line, source));
      line.clear();
    }
    line += parts.back();
  }
  return cases;
}

// Release 0.1.0 stored no cause. These are its words, which do not change with ours.
Cause cause_in_first_release(const std::string& reason) {
  if (reason.starts_with("nothing ran")) return Cause::NothingRan;
  for (const char* backend : {"mpi", "nccl", "peer", "plugin"}) {
    if (reason.starts_with(fmt::format("{} is not there: ", backend))) return Cause::BackendAbsent;
  }
  if (contains(reason, "NCCL failed")) return Cause::NcclFailed;
  return contains(reason, "CUDA failed") ? Cause::CudaFailed : Cause::None;
}

void migrate_from_first_release(Report& report) {
  if (up_to(field_text(report.run.versions, "ringside"), "+") != "0.1.0") return;
  report.cause = cause_in_first_release(report.reason);
  for (CaseResult& result : report.cases) result.cause = cause_in_first_release(result.reason);
}

}  // namespace

RunFolder::RunFolder(fs::path path, bool overwrite, const std::string& job)
    : path_(std::move(path)), lock_(std::make_shared<FolderLock>(path_, overwrite || holds_run(path_), job)) {
  if (!overwrite && holds_run(path_)) {
    throw InputError("{} already holds results; choose another --out, or pass --overwrite", path_.string());
  }
}

void RunFolder::start(const RunInfo& run, std::span<const CaseResult> kept) const {
  lock_->confirm();
  require_room_for_rank_lists(path_, run.ranks);
  if (kept.empty()) remove_run(path_);
  replace_journal(kept);
  write_file(path_ / kReport, report_to_json({RunStatus::Incomplete, "the run has not finished", run, {}}));
  for (const char* name : {kCases, kKernels, kSteps}) fs::remove(path_ / name);
}

void RunFolder::replace_journal(std::span<const CaseResult> cases) const {
  lock_->confirm();
  std::string text;
  for (const CaseResult& result : cases) text += case_to_json(store_rank_lists(path_, result)) + "\n";
  write_file(path_ / kJournal, text);
}

CaseResult RunFolder::append(const CaseResult& result) const {
  lock_->confirm();
  CaseResult brief = store_rank_lists(path_, result);  // first, so that no line names a file that is missing
  append_to_file(path_ / kJournal, case_to_json(brief) + "\n");
  return brief;
}

void RunFolder::finish(const Report& report) const {
  lock_->confirm();
  write_file(path_ / kCases, cases_to_csv(report.cases));
  write_file(path_ / kKernels, kernels_to_csv(report.cases));
  if (const std::string steps = steps_to_csv(report.cases); !steps.empty()) write_file(path_ / kSteps, steps);
  Report brief{report.status, report.reason, report.run, {}, report.cause};
  for (const CaseResult& result : report.cases) brief.cases.push_back(store_rank_lists(path_, result));
  write_file(path_ / kReport, report_to_json(brief));  // last, since its status vouches for the others
}

fs::path make_fresh_folder(const fs::path& stem) {
  std::error_code error;
  fs::create_directories(stem.parent_path(), error);
  fs::path path = stem;
  for (int attempt = 2; !error; ++attempt) {
    if (fs::create_directory(path, error)) return path;
    if (error == std::errc::file_exists) error.clear();
    path = fmt::format("{}-{}", stem.string(), attempt);
  }
  throw InputError("cannot write to the folder {}: {}", stem.string(), error.message());
}

bool holds_run(const fs::path& folder) {
  std::error_code unreadable;
  return std::ranges::any_of(kFiles, [&](const char* name) { return fs::exists(folder / name, unreadable); });
}

bool holds_early_end(const fs::path& folder) {
  std::error_code unreadable;
  if (fs::file_size(folder / kJournal, unreadable) != 0 || fs::exists(folder / kLinksFile, unreadable))
    return false;
  if (!fs::exists(folder / kReport, unreadable)) return true;
  const Report report = read_run(folder);
  return report.cases.empty() && report.run.hosts.empty() && report.status != RunStatus::Ok;
}

void remove_run(const fs::path& folder) {
  for (const char* name : kFiles) fs::remove(folder / name);
  remove_rank_lists(folder);
}

bool is_run_file(const fs::path& file) { return std::ranges::count(kFiles, file.filename().string()) > 0; }

fs::path report_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable) ? path / kReport : path;
}

Report read_run(const fs::path& path) {
  const fs::path file = report_file(path);
  try {
    Report report = read_report_file(file);
    const fs::path journal = file.parent_path() / kJournal;
    std::error_code absent;
    if (report.status == RunStatus::Incomplete && report.cases.empty() && fs::exists(journal, absent))
      report.cases = read_journal(journal);
    migrate_from_first_release(report);
    std::error_code is_pipe;
    const fs::path folder = fs::canonical(file, is_pipe).parent_path();  // the report may be named by a link
    for (CaseResult& result : report.cases) locate_rank_lists(folder, result);
    return report;
  } catch (const std::bad_alloc&) {
    throw std::runtime_error(fmt::format("ran out of memory while reading {}", file.string()));
  }
}

}  // namespace ringside
