#include "bench/cli/links_recorder.hpp"

#include <algorithm>

#include "bench/formats/files.hpp"

namespace ringside {

void LinksRecorder::start(RunFolder folder, RunInfo run, std::vector<Endpoint> endpoints) {
  const std::lock_guard lock(mutex_);
  folder.start(run);
  write_file(folder.path() / kLinksFile, kLinksHeader);
  folder_ = std::move(folder);
  report_.run = std::move(run);
  results_ = {.endpoints = std::move(endpoints), .rechecks = true};
  started_ = std::chrono::steady_clock::now();
}

void LinksRecorder::add(const std::vector<LinkRow>& rows) {
  const std::lock_guard lock(mutex_);
  if (!folder_ || finished_) return;
  std::vector<std::string>& tests = results_.tests;
  std::string text;
  for (const LinkRow& row : rows) {
    text += link_to_csv(row, results_.endpoints);
    const std::string test = "path=" + row.path;
    auto known = std::find(tests.begin(), tests.end(), test);
    if (known == tests.end()) known = tests.insert(known, test);
    results_.endpoints[row.result.from].learn_route(row.from_nic, row.network);
    results_.rows.push_back(row.result);
    results_.rows.back().test = static_cast<int>(known - tests.begin());
  }
  append_to_file(folder_->path() / kLinksFile, text);
}

std::optional<Report> LinksRecorder::finish(const Outcome& outcome) {
  const std::unique_lock lock(mutex_, kWaitForWriter);
  if (!lock || !folder_) return {};
  finished_ = true;
  end_report(report_, outcome);
  report_.run.wall_s = std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
  folder_->finish(report_);
  return report_;
}

}  // namespace ringside
