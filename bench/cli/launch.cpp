#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <numeric>
#include <random>

#include "bench/cli/commands.hpp"
#include "bench/cli/merged_launch.hpp"
#include "bench/cli/together.hpp"
#include "bench/formats/environment_handover.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/folder_lock.hpp"
#include "bench/formats/launch_folder.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

void show_end_of(const fs::path& log) {
  constexpr size_t kLines = 20;
  const std::string text = read_file(log, SIZE_MAX);
  const auto lines = split(trim(text), '\n');
  fmt::print(stderr, "{} ends:\n", log.string());
  for (size_t i = lines.size() - std::min(lines.size(), kLines); i < lines.size(); ++i)
    fmt::print(stderr, "  {}\n", lines[i]);
}

// Each launch has an order of its own, so that no environment always runs early or after the same other.
std::vector<size_t> job_order(size_t environments, int64_t launch) {
  std::vector<size_t> order(environments);
  std::iota(order.begin(), order.end(), size_t{0});
  std::shuffle(order.begin(), order.end(), std::mt19937_64(launch));
  return order;
}

fs::path last_folder(const Series& side) { return side.folder / std::to_string(side.last_number); }

std::string variable_of(const std::string& setting) { return setting.substr(0, setting.find('=')); }

bool is_inherited(const std::string& setting) {
  const std::string name = variable_of(setting);
  const char* value = std::getenv(name.c_str());
  return value != nullptr && setting == name + "=" + value;
}

// The swept value would win, and the two sides would pass as equals.
void require_unswept(const Series& side) {
  for (const std::string& setting : side.settings) {
    const std::string name = variable_of(setting);
    for (const Environment& environment : side.environments) {
      if (environment.variables.contains(name))
        throw InputError(fmt::format("{} is set for one side, but the environment {} would override it", name,
                                     environment.label));
    }
  }
}

class LaunchCommand : public Command {
 public:
  [[nodiscard]] std::string name() const override { return "launch"; }
  [[nodiscard]] std::string summary() const override {
    return "Repeat a launcher command, and interleave its environments or two sides";
  }

  std::vector<Option> options() override {
    return {{"COMMAND", "", "after --; it gains '--out FOLDER', unless {out} in it stands for the folder",
             &words_},
            {"--repeat", "N", "launches, of each side where there are two", &repeat_, true},
            {"--out", "DIR", "the folder that takes them", &out_, true},
            {"--append", "", "add to the launches that the folder already holds", &append_},
            {"--timeout", "SECONDS", "end a job that takes longer, and go on with the next", &timeout_},
            {"--baseline", "'COMMAND'", "the baseline's command, for the shell", &baseline_},
            {"--candidate", "'COMMAND'", "the candidate's command, for the shell", &candidate_},
            {"--baseline-env", "NAME=VALUE", "set for the baseline alone; may repeat", &baseline_env_},
            {"--candidate-env", "NAME=VALUE", "set for the candidate alone; may repeat", &candidate_env_}};
  }

  ExitCode run() override {
    rounds_ = whole_option("--repeat", repeat_.value_or(""), 1, kMostLaunches);
    if (timeout_) timeout_s_ = parse_timeout_s(timeout_);
    std::vector<Series> sides = plan_sides();
    for (const Series& side : sides) {
      if (side.last_number + rounds_ > kMostLaunches)
        throw InputError(
            fmt::format("--append: {} would go past launch {}", side.folder.string(), kMostLaunches));
    }
    for (round_ = 1; round_ <= rounds_; ++round_) {
      run_round(sides);
      if (interrupted_) throw std::runtime_error("interrupted; the launches so far are kept");
      std::reverse(sides.begin(), sides.end());  // so that neither always follows the other
    }
    if (failed_ > 0)
      fmt::print(stderr, "ringside: {} of {} launches failed; each folder has its launch.log\n", failed_,
                 jobs_);
    return result_;
  }

 private:
  struct Sweeping {
    const Series& side;
    std::vector<size_t> order;
    MergedLaunch merged;
  };

  void run_round(std::vector<Series>& sides) {
    for (FolderLock& lock : locks_) lock.confirm();
    for (Series& side : sides) {
      ++side.last_number;
      if (side.environments.empty()) run_or_ask(side);
      if (interrupted_) return;
    }
    std::list<Sweeping> sweeps;
    size_t most_jobs = 0;
    for (const Series& side : sides) {
      if (side.environments.empty()) continue;
      sweeps.push_back({side,
                        job_order(side.environments.size(), side.last_number),
                        {last_folder(side), side.environments}});
      most_jobs = std::max(most_jobs, side.environments.size());
    }
    for (size_t turn = 0; turn < most_jobs; ++turn) {
      for (Sweeping& sweep : sweeps) {
        if (turn < sweep.order.size() && !interrupted_) run_environment(sweep, sweep.order[turn]);
      }
    }
    for (Sweeping& sweep : sweeps) {
      if (sweep.merged.finish() == RunStatus::Ok || failed_ > 0 || interrupted_) continue;
      fmt::print(stderr, "ringside: nothing ran: every case was skipped in every environment\n");
      result_ = graver(result_, ExitCode::Failure);
    }
  }

  // A sweep that needs environments lists them in place of running.
  void run_or_ask(Series& side) {
    const fs::path folder = last_folder(side);
    const JobEnd job = run_job(side, folder, nullptr, timeout_s_);
    if (job.code != ExitCode::Ok && job.report.cases.empty() && !job.interrupted)
      side.environments = listed_environments(read_file(folder / kLaunchLog, SIZE_MAX));
    if (side.environments.empty()) return note(folder, "", job);
    fs::remove_all(folder);
    require_unswept(side);
    const int64_t launches = rounds_ - round_ + 1;
    fmt::print("{}: launches x environments = {} x {} = {} jobs\n", side.folder.string(), launches,
               side.environments.size(), launches * std::ssize(side.environments));
    std::fflush(stdout);
  }

  void run_environment(Sweeping& sweep, size_t position) {
    const Environment& environment = sweep.side.environments[position];
    const fs::path folder = sweep.merged.job_folder(position);
    JobEnd job = run_job(sweep.side, folder, &environment, timeout_s_);
    excuse_skipped(job);
    sweep.merged.add(position, job);
    note(folder, fmt::format(" ({})", environment.label), job);
  }

  void note(const fs::path& folder, const std::string& detail, const JobEnd& job) {
    fmt::print("[{}/{}] {}{}: {}\n", round_, rounds_, folder.string(), detail, job.message);
    std::fflush(stdout);
    ++jobs_;
    interrupted_ = job.interrupted;
    if (job.code != ExitCode::Ok && !interrupted_ && ++failed_ == 1) show_end_of(folder / kLaunchLog);
    result_ = graver(result_, job.code);
  }

  [[nodiscard]] std::vector<Series> plan_sides() {
    const fs::path out = out_.value_or("");
    if (out.empty()) throw InputError("--out: expected the name of a folder");
    if (baseline_.has_value() != candidate_.has_value() || baseline_.has_value() != words_.empty()) {
      throw InputError("give either one command after --, or both --baseline and --candidate");
    }
    const bool two_sides = baseline_ || !baseline_env_.empty() || !candidate_env_.empty();
    locks_.emplace_back(out, append_);
    require_shape(out, two_sides);
    if (!two_sides) return {series(out, {}, {})};
    if (!baseline_ && std::ranges::all_of(baseline_env_, is_inherited) &&
        std::ranges::all_of(candidate_env_, is_inherited)) {
      throw InputError(
          fmt::format("{} is already exported with that value, so the two sides would be alike; unset it",
                      variable_of((candidate_env_.empty() ? baseline_env_ : candidate_env_).front())));
    }
    for (const char* side : {"baseline", "candidate"}) locks_.emplace_front(out / side, append_);
    return {series(out / "baseline", baseline_, baseline_env_),
            series(out / "candidate", candidate_, candidate_env_)};
  }

  [[nodiscard]] Series series(const fs::path& folder, const std::optional<std::string>& script,
                              const std::vector<std::string>& settings) const {
    if (script && trim(*script).empty()) throw InputError("--baseline and --candidate each need a command");
    return checked_series({folder, words_, std::string(trim(script.value_or(""))), settings}, append_);
  }

  std::vector<std::string> words_, baseline_env_, candidate_env_;
  std::optional<std::string> repeat_, out_, baseline_, candidate_, timeout_;
  bool append_ = false;

  std::list<FolderLock> locks_;  // the innermost folder first
  std::optional<double> timeout_s_;
  int64_t rounds_ = 0;
  int64_t round_ = 0;
  size_t jobs_ = 0;
  size_t failed_ = 0;
  bool interrupted_ = false;
  ExitCode result_ = ExitCode::Ok;
};

}  // namespace

std::unique_ptr<Command> make_launch_command() { return std::make_unique<LaunchCommand>(); }

}  // namespace ringside
