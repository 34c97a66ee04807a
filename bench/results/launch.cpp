#include "bench/results/launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <numeric>
#include <random>

#include "bench/config/own_environment.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/model/text.hpp"
#include "bench/results/launch_series.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

void show_end_of(const fs::path& log, std::ostream& out) {
  constexpr size_t kLines = 20;
  const std::string text = read_file(log, SIZE_MAX);
  const auto lines = split(trim(text), '\n');
  out << log.string() << " ends:\n";
  for (size_t i = lines.size() - std::min(lines.size(), kLines); i < lines.size(); ++i)
    out << "  " << lines[i] << '\n';
}

// Each launch has an order of its own, so that no environment always runs early or after the same other.
std::vector<size_t> job_order(size_t environments, int64_t launch) {
  std::vector<size_t> order(environments);
  std::iota(order.begin(), order.end(), size_t{0});
  std::shuffle(order.begin(), order.end(), std::mt19937_64(launch));
  return order;
}

fs::path last_folder(const LaunchSeries& side) { return side.folder / std::to_string(side.last_number); }

std::string variable_of(const std::string& setting) { return setting.substr(0, setting.find('=')); }

bool is_inherited(const std::string& setting) {
  const std::string name = variable_of(setting);
  const std::optional<std::string> value = find_variable(name.c_str());
  return value && setting == name + "=" + *value;
}

// The swept value would win, and the two sides would pass as equals.
void require_unswept(const LaunchSeries& side) {
  for (const std::string& setting : side.settings) {
    const std::string name = variable_of(setting);
    for (const Environment& environment : side.environments) {
      if (environment.variables.contains(name))
        throw InputError("{} is set for one side, but the environment {} would override it", name,
                         environment.label);
    }
  }
}

class Launches {
 public:
  Launches(const LaunchOptions& options, const Console& console) : options_(options), console_(console) {}

  ExitCode run() {
    std::vector<LaunchSeries> sides = plan_sides();
    for (const LaunchSeries& side : sides) {
      if (side.last_number + options_.rounds > kMostLaunches)
        throw InputError("--append: {} would go past launch {}", side.folder.string(), kMostLaunches);
    }
    for (round_ = 1; round_ <= options_.rounds; ++round_) {
      run_round(sides);
      if (interrupted_) throw std::runtime_error("interrupted; the launches so far are kept");
      std::ranges::reverse(sides);  // so that neither always follows the other
    }
    if (failed_ > 0)
      console_.complain(
          fmt::format("{} of {} launches failed; each folder has its launch.log", failed_, jobs_));
    return result_;
  }

 private:
  struct Sweeping {
    const LaunchSeries& side;
    std::vector<size_t> order;
    MergedLaunch merged;
  };

  void run_round(std::vector<LaunchSeries>& sides) {
    for (FolderLock& lock : locks_) lock.confirm();
    for (LaunchSeries& side : sides) {
      ++side.last_number;
      if (side.environments.empty()) run_or_ask(side);
      if (interrupted_) return;
    }
    std::list<Sweeping> sweeps;
    size_t most_jobs = 0;
    for (const LaunchSeries& side : sides) {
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
      console_.complain("nothing ran: every case was skipped in every environment");
      result_ = graver(result_, ExitCode::Failure);
    }
  }

  // A sweep that needs environments lists them in place of running.
  void run_or_ask(LaunchSeries& side) {
    const fs::path folder = last_folder(side);
    const JobEnd job = run_job(side, folder, nullptr, options_.timeout_s);
    if (job.code != ExitCode::Ok && job.report.cases.empty() && !job.interrupted)
      side.environments = listed_environments(folder);
    if (side.environments.empty()) return note(folder, "", job);
    fs::remove_all(folder);
    require_unswept(side);
    const int64_t launches = options_.rounds - round_ + 1;
    console_.out << fmt::format("{}: launches x environments = {} x {} = {} jobs\n", side.folder.string(),
                                launches, side.environments.size(), launches * std::ssize(side.environments))
                 << std::flush;
  }

  void run_environment(Sweeping& sweep, size_t position) {
    const Environment& environment = sweep.side.environments[position];
    const fs::path folder = sweep.merged.job_folder(position);
    JobEnd job = run_job(sweep.side, folder, &environment, options_.timeout_s);
    excuse_skipped(job);
    sweep.merged.add(position, job);
    note(folder, fmt::format(" ({})", environment.label), job);
  }

  void note(const fs::path& folder, const std::string& detail, const JobEnd& job) {
    console_.out << fmt::format("[{}/{}] {}{}: {}\n", round_, options_.rounds, folder.string(), detail,
                                job.message)
                 << std::flush;
    ++jobs_;
    interrupted_ = job.interrupted;
    if (job.code != ExitCode::Ok && !interrupted_ && ++failed_ == 1)
      show_end_of(folder / kLaunchLog, console_.errors);
    result_ = graver(result_, job.code);
  }

  [[nodiscard]] std::vector<LaunchSeries> plan_sides() {
    const fs::path out = options_.folder;
    const LaunchOptions::Side& baseline = options_.baseline;
    const LaunchOptions::Side& candidate = options_.candidate;
    if (out.empty()) throw InputError("--out: expected the name of a folder");
    const bool scripts = baseline.script.has_value();
    if (scripts != candidate.script.has_value() || scripts != options_.words.empty())
      throw InputError("give either one command after --, or both --baseline and --candidate");
    const bool two_sides = scripts || !baseline.settings.empty() || !candidate.settings.empty();
    locks_.emplace_back(out, options_.append);
    require_shape(out, two_sides);
    if (!two_sides) return {series(out, {})};
    if (!scripts && std::ranges::all_of(baseline.settings, is_inherited) &&
        std::ranges::all_of(candidate.settings, is_inherited)) {
      throw InputError("{} is already exported with that value, so the two sides would be alike; unset it",
                       variable_of((candidate.settings.empty() ? baseline : candidate).settings.front()));
    }
    for (const char* side : {"baseline", "candidate"}) locks_.emplace_front(out / side, options_.append);
    return {series(out / "baseline", baseline), series(out / "candidate", candidate)};
  }

  [[nodiscard]] LaunchSeries series(const fs::path& folder, const LaunchOptions::Side& side) const {
    const std::string script(trim(side.script.value_or("")));
    if (side.script && script.empty()) throw InputError("--baseline and --candidate each need a command");
    return checked_series({folder, options_.words, side.settings}, script, options_.append);
  }

  const LaunchOptions& options_;
  const Console& console_;
  std::list<FolderLock> locks_;  // the innermost folder first
  int64_t round_ = 0;
  size_t jobs_ = 0;
  size_t failed_ = 0;
  bool interrupted_ = false;
  ExitCode result_ = ExitCode::Ok;
};

}  // namespace

ExitCode launch(const LaunchOptions& options, const Console& console) {
  return Launches(options, console).run();
}

}  // namespace ringside
