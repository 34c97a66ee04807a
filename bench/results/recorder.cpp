#include "bench/results/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "bench/formats/files.hpp"
#include "bench/formats/run_table.hpp"
#include "bench/results/stored_tables.hpp"
#include "bench/system/host.hpp"
#include "bench/system/launcher.hpp"

namespace ringside {

void Recorder::start(RunFolder folder, Report report, const std::optional<std::string>& trace_path,
                     const std::vector<std::string>& notes) {
  std::string text = run_heading(report.run);
  for (const std::string& note : notes) text += fmt::format("# {}\n", note);
  {
    const std::lock_guard lock(mutex_);
    if (trace_path) trace_.emplace(*trace_path, report.run);
    folder.start(report.run, report.cases);
    if (report.run.soak) soak_.emplace(folder.path() / kSoakFile, report.run.planned_cases);
    folder_ = std::move(folder);
    report_ = std::move(report);
    kept_ = std::ssize(report_.cases);
    started_ = std::chrono::steady_clock::now();
  }
  if (const std::string file = variable(kFollowerVariable); !file.empty()) write_file(file, "");
  print(text + column_headings());
}

void Recorder::begin(const CaseResult& unmeasured) {
  std::unique_lock lock(mutex_);
  if (!folder_ || finished_) return;
  in_hand_ = unmeasured;
  const std::string progress = progress_line();
  lock.unlock();
  print("", progress);
}

void Recorder::end(const CaseResult& result, const Timeline& timeline) {
  std::unique_lock lock(mutex_);
  if (!folder_ || finished_) return;
  in_hand_.reset();
  std::string lines;
  const bool is_new = !soak_ || soak_->in_first_pass();
  if (is_new) {
    report_.cases.push_back(result);
    report_.cases.back() = folder_->append(result);  // the case is kept even where this fails
    if (trace_ && !timeline.empty()) trace_->add(result.id, timeline);
    lines = case_row(result, report_.run) + throttling_lines(result);
  }
  if (soak_) lines += soak_->add(result, elapsed_s(), report_.cases);
  if (!is_new && has_failed(result)) folder_->replace_journal(report_.cases);
  lock.unlock();
  print(lines);
}

void Recorder::end_pass(int64_t resident_bytes) {
  const std::lock_guard lock(mutex_);
  std::optional<SoakInfo>& soak = report_.run.soak;
  if (!soak) return;
  if (soak->passes++ == 0) soak->first_resident_bytes = resident_bytes;
  soak->last_resident_bytes = resident_bytes;
}

bool Recorder::finish(const Outcome& outcome) {
  std::unique_lock lock(mutex_, kWaitForWriter);
  if (!lock || !folder_) return false;
  const bool first = !std::exchange(finished_, true);
  const CaseResult* stuck = end_report(report_, outcome, std::exchange(in_hand_, {}));
  report_.run.wall_s = elapsed_s();
  if (soak_) {
    folder_->replace_journal(report_.cases);
  } else if (stuck != nullptr) {
    folder_->append(*stuck);
  }
  if (trace_ && first) trace_->finish();
  folder_->finish(report_);
  std::string lines = stuck != nullptr ? case_row(*stuck, report_.run) : "";
  // A job's total would leave out the calls that were never reached.
  if (std::ssize(report_.cases) == report_.run.planned_cases) lines += job_summaries(report_);
  lines += soak_summary(report_) + fmt::format("# {} in {:.1f} s; results are in {}\n", run_tally(report_),
                                               report_.run.wall_s, folder_->path().string());
  const Findings found = findings();
  lock.unlock();
  if (!first) return true;
  print(lines);
  if (!found.empty()) console_.complain(summary_of(found));
  return true;
}

std::string Recorder::progress_line() const {
  const int64_t done = std::ssize(report_.cases);
  const int64_t planned = report_.run.planned_cases;
  const auto with_time = [](const std::string& text, double seconds) {
    const auto left_s = static_cast<int64_t>(std::max(0.0, seconds));
    return fmt::format("{}, about {}:{:02} left", text, left_s / 60, left_s % 60);
  };
  if (const std::optional<SoakInfo>& soak = report_.run.soak)
    return with_time(fmt::format("pass {}", soak->passes + 1), soak->seconds - elapsed_s());
  std::string text = fmt::format("case {} of {}", done + 1, planned);
  if (done == kept_) return text;
  return with_time(text,
                   elapsed_s() * static_cast<double>(planned - done) / static_cast<double>(done - kept_));
}

// The progress line is written over by whatever comes next.
void Recorder::print(const std::string& lines, const std::string& progress) const {
  if (!variable(kFollowerVariable).empty()) return;
  console_.out << (console_.is_terminal ? "\r\033[K" + lines + progress : lines) << std::flush;
}

double Recorder::elapsed_s() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
}

}  // namespace ringside
