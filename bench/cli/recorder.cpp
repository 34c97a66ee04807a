#include "bench/cli/recorder.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "bench/formats/run_table.hpp"

namespace ringside {
namespace {

std::string output_of(int process) {
  std::error_code unreadable;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/fd/1", process), unreadable).string();
}

int parent_of(int process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  int parent = 0;
  for (std::string word; status >> word && !(word == "PPid:" && status >> parent);) {
  }
  return parent;
}

// Open MPI gives every rank a terminal of its own, even where the launcher writes to a log. The launcher is
// the first ancestor that writes somewhere else.
bool user_has_terminal() {
  if (isatty(STDOUT_FILENO) == 0) return false;
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) return true;
  const std::string own = output_of(getpid());
  int ancestor = getppid();
  while (ancestor > 1 && output_of(ancestor) == own) ancestor = parent_of(ancestor);
  const std::string launchers = output_of(ancestor);
  return launchers.starts_with("/dev/pts/") || launchers.starts_with("/dev/tty");
}

}  // namespace

Recorder::Recorder(RunFolder folder, std::optional<std::string> trace_path)
    : folder_(std::move(folder)), trace_path_(std::move(trace_path)), on_terminal_(user_has_terminal()) {}

void Recorder::start(const RunInfo& run, const std::vector<std::string>& notes) {
  const std::lock_guard lock(mutex_);
  report_.run = run;
  if (trace_path_) trace_.emplace(*trace_path_, run);
  folder_.start(run);
  running_ = true;
  std::string text = run_heading(run);
  for (const std::string& note : notes) text += fmt::format("# {}\n", note);
  print(text + column_headings());
}

void Recorder::begin(const CaseResult& unmeasured) {
  const std::lock_guard lock(mutex_);
  in_hand_ = unmeasured;
  const int64_t done = std::ssize(report_.cases);
  const int64_t planned = report_.run.planned_cases;
  std::string progress = fmt::format("case {} of {}", done + 1, planned);
  if (done > 0) {
    const auto left_s =
        static_cast<int64_t>(elapsed_s() * static_cast<double>(planned - done) / static_cast<double>(done));
    progress += fmt::format(", about {}:{:02} left", left_s / 60, left_s % 60);
  }
  print("", progress);
}

void Recorder::end(const CaseResult& result, const Timeline& timeline) {
  const std::lock_guard lock(mutex_);
  report_.cases.push_back(result);
  in_hand_.reset();
  print(case_row(report_.cases.back()));
  folder_.append(report_.cases.back());
  if (trace_ && !timeline.empty()) trace_->add(result.id, timeline);
}

void Recorder::finish(RunStatus status, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  running_ = false;
  report_.status = status;
  report_.reason = reason;
  report_.run.wall_s = elapsed_s();
  folder_.finish(report_);
  if (trace_) trace_->finish();
  print(job_summaries(report_.cases));
  std::string tally;
  for (size_t kind = 0; kind < kNames<CaseStatus>.size(); ++kind) {
    const auto count = std::count_if(report_.cases.begin(), report_.cases.end(), [&](const CaseResult& c) {
      return c.status == static_cast<CaseStatus>(kind);
    });
    if (count > 0 || kind == 0)
      tally += fmt::format("{}{} {}", kind == 0 ? "" : ", ", count, kNames<CaseStatus>[kind]);
  }
  if (const int64_t left = report_.run.planned_cases - std::ssize(report_.cases); left > 0)
    tally += fmt::format(", {} not run", left);
  print(fmt::format("# {} in {:.1f} s; results are in {}\n", tally, report_.run.wall_s,
                    folder_.path().string()));
}

void Recorder::time_out(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  if (!running_) return;
  if (in_hand_) {
    CaseResult stuck = *in_hand_;
    stuck.status = CaseStatus::Timeout;
    stuck.reason = reason;
    end(stuck);
  }
  const auto wrong = [](const CaseResult& c) { return c.status == CaseStatus::WrongData; };
  finish(std::any_of(report_.cases.begin(), report_.cases.end(), wrong) ? RunStatus::WrongData
                                                                        : RunStatus::Timeout,
         reason);
}

// The progress line is written over by whatever comes next.
void Recorder::print(const std::string& lines, const std::string& progress) const {
  const std::string text = on_terminal_ ? "\r\033[K" + lines + progress : lines;
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

double Recorder::elapsed_s() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
}

}  // namespace ringside
