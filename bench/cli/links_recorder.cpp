#include "bench/cli/links_recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bench/formats/files.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

fs::path word_from(const fs::path& folder, int rank) { return folder / fmt::format(".stuck-rank-{}", rank); }

}  // namespace

LinksRecorder::LinksRecorder(RunFolder folder, RunInfo run, std::vector<Endpoint> endpoints)
    : folder_(std::move(folder)),
      report_{.run = std::move(run)},
      results_{.endpoints = std::move(endpoints), .rechecks = true} {
  folder_.start(report_.run);
  for (int rank = 0; rank < report_.run.ranks; ++rank) fs::remove(word_from(folder_.path(), rank));
  write_file(folder_.path() / kLinksFile, kLinksHeader);
}

void LinksRecorder::add(const std::vector<LinkRow>& rows) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string>& tests = results_.tests;
  std::string text;
  for (const LinkRow& row : rows) {
    text += link_to_csv(row, results_.endpoints);
    const std::string test = "path=" + row.path;
    auto known = std::find(tests.begin(), tests.end(), test);
    if (known == tests.end()) known = tests.insert(known, test);
    results_.rows.push_back(row.result);
    results_.rows.back().test = static_cast<int>(known - tests.begin());
  }
  append_to_file(folder_.path() / kLinksFile, text);
}

Report LinksRecorder::finish(RunStatus status, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  if (report_.status != RunStatus::Incomplete) return report_;
  std::set<std::string> stuck;  // both ends of a pair leave the same words
  for (int rank = 0; rank < report_.run.ranks; ++rank) {
    const fs::path word = word_from(folder_.path(), rank);
    if (!fs::exists(word)) continue;
    stuck.insert(read_file(word));
    fs::remove(word);
  }
  for (const std::string& rows : stuck) append_to_file(folder_.path() / kLinksFile, rows);
  report_.status = status;
  report_.reason = reason;
  report_.run.wall_s = std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
  folder_.finish(report_);
  return report_;
}

void leave_word_of_stuck_pair(const fs::path& folder, int rank, const std::string& csv_rows) {
  if (fs::exists(folder / kLinksFile)) write_file(word_from(folder, rank), csv_rows);
}

}  // namespace ringside
