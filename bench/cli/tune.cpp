#include "bench/analysis/tuning/tune.hpp"

#include <fmt/core.h>

#include <set>

#include "bench/analysis/copies.hpp"
#include "bench/cli/case_filter.hpp"
#include "bench/cli/commands.hpp"
#include "bench/cli/output_file.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/formats/tuning/tuning_output.hpp"

namespace ringside {
namespace {

double parse_least_gain(const std::string& text) {
  const double gain = parse_number(text);
  if (gain < 0 || gain >= 1) throw InputError("expected a share from 0 to below 100%, such as 2%");
  return gain;
}

// A launch that counted twice would pass for evidence.
LaunchSet read_each_once(const std::vector<std::string>& paths) {
  LaunchSet all{paths.front()};
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    for (Launch& launch : read_launches(path).launches) {
      if (!seen.insert(std::filesystem::weakly_canonical(report_file(launch.path))).second)
        throw InputError(fmt::format("the launch {} is given twice", launch.path));
      for (CaseResult& result : launch.report.cases) load_group_list(result);
      all.launches.push_back(std::move(launch));
    }
  }
  require_no_copies(all);
  return all;
}

class TuneCommand : public Command {
 public:
  [[nodiscard]] std::string name() const override { return "tune"; }
  [[nodiscard]] std::string summary() const override {
    return "Pick the best settings from a sweep of environments, and write NCCL's tuner table";
  }

  std::vector<Option> options() override {
    return {{"RUN", "", "a folder of launches, a run's folder or a report", &runs_, true},
            {"--out", "FILE", "the table, as NCCL's tuner CSV", &out_, true},
            {"--full", "", "cover every call and give all channels, as NCCL's example plugin needs", &full_},
            {"--only", "AXIS=VALUES", "keep only the cases with one of these values; may repeat", &only_},
            {"--baseline", "ENV", "the environment to beat, as case ids name it [default]", &baseline_},
            {"--threshold", "PERCENT", "the least gain that is worth having [2%]", &threshold_},
            {"--json", "FILE", "also write the findings as JSON", &json_}};
  }

  // A job may be using an earlier table, so that stays until there is a new one.
  ExitCode run() override {
    check_output("--out", out_, runs_);
    std::vector<std::string> taken = runs_;
    taken.push_back(out_.value_or(""));
    if (json_ == out_) throw InputError("--json and --out name the same file");
    clear_outputs({{"--json", json_}}, taken);
    TuneOptions options{.full = full_};
    if (baseline_) options.baseline = parse_option("--baseline", *baseline_, parse_environment).label;
    if (threshold_) options.threshold = parse_option("--threshold", *threshold_, parse_least_gain);

    LaunchSet set = read_each_once(runs_);
    for (const std::string& filter : only_)
      parse_option("--only", filter, [&](const std::string& text) { keep_only(set, text); });
    ExitCode code = ExitCode::Ok;
    for (const auto& [path, report] : set.launches) {
      if (report.status == RunStatus::Ok) continue;
      fmt::print(stderr, "ringside: {}\n",
                 plain_text(fmt::format("{}: {}: {}", path, name_of(report.status), report.reason)));
      code = graver(code, exit_code_for(report.status));
    }
    const Tuning tuning = tune(set, options);
    fmt::print("{}", tuning_to_text(tuning));
    if (json_) write_file(*json_, tuning_to_json(tuning));
    if (tuning.launches_needed > 0) {
      fmt::print("no table was written\n");
      return graver(code, ExitCode::Inconclusive);
    }
    write_file(out_.value_or(""), full_ ? full_table_to_csv(tuning) : wins_to_csv(tuning));
    return code;
  }

 private:
  std::vector<std::string> runs_, only_;
  std::optional<std::string> out_, baseline_, threshold_, json_;
  bool full_ = false;
};

}  // namespace

std::unique_ptr<Command> make_tune_command() { return std::make_unique<TuneCommand>(); }

}  // namespace ringside
