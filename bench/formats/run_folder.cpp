#include "bench/formats/run_folder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/formats/files.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/report_csv.hpp"
#include "bench/formats/report_json.hpp"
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
constexpr size_t kLargestReportBytes = size_t{1} << 30;

std::vector<CaseResult> read_journal(const fs::path& path) {
  const std::string text = read_file(path, kLargestReportBytes);
  const auto lines = split(text, '\n');
  std::vector<CaseResult> cases;
  for (size_t i = 0; i + 1 < lines.size(); ++i) {  // a whole line has its line end
    if (trim(lines[i]).empty()) continue;
    cases.push_back(case_from_json(lines[i], fmt::format("{}:{}", path.string(), i + 1)));
  }
  return cases;
}

Report read_report(const fs::path& file) {
  Report report = report_from_json(read_file(file, kLargestReportBytes), file.string());
  const fs::path journal = file.parent_path() / kJournal;
  std::error_code unreadable;
  if (report.status == RunStatus::Incomplete && report.cases.empty() && fs::exists(journal, unreadable)) {
    report.cases = read_journal(journal);
  }
  return report;
}

}  // namespace

RunFolder::RunFolder(fs::path path, bool overwrite, const std::string& job)
    : path_(std::move(path)), lock_(std::make_shared<FolderLock>(path_, overwrite || holds_run(path_), job)) {
  if (!overwrite && holds_run(path_)) {
    throw InputError(
        fmt::format("{} already holds results; choose another --out, or pass --overwrite", path_.string()));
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
  for (const CaseResult& result : stored(cases)) text += case_to_json(result) + "\n";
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
  // Last, since its status vouches for the others.
  write_file(path_ / kReport,
             report_to_json({report.status, report.reason, report.run, stored(report.cases)}));
}

std::vector<CaseResult> RunFolder::stored(std::span<const CaseResult> cases) const {
  std::vector<CaseResult> briefs;
  for (const CaseResult& result : cases) briefs.push_back(store_rank_lists(path_, result));
  return briefs;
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
  throw InputError(fmt::format("cannot write to the folder {}: {}", stem.string(), error.message()));
}

bool holds_run(const fs::path& folder) {
  std::error_code unreadable;
  return std::any_of(kFiles.begin(), kFiles.end(),
                     [&](const char* name) { return fs::exists(folder / name, unreadable); });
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

bool is_run_file(const fs::path& file) {
  return std::find(kFiles.begin(), kFiles.end(), file.filename()) != kFiles.end();
}

fs::path report_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable) ? path / kReport : path;
}

Report read_run(const fs::path& path) {
  const fs::path file = report_file(path);
  try {
    Report report = read_report(file);
    std::error_code is_pipe;
    const fs::path folder = fs::canonical(file, is_pipe).parent_path();  // the report may be named by a link
    for (CaseResult& result : report.cases) locate_rank_lists(folder, result);
    return report;
  } catch (const std::bad_alloc&) {
    throw std::runtime_error(fmt::format("ran out of memory while reading {}", file.string()));
  }
}

}  // namespace ringside
