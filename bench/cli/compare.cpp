#include "bench/analysis/compare.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <future>
#include <set>

#include "bench/analysis/copies.hpp"
#include "bench/cli/case_filter.hpp"
#include "bench/cli/commands.hpp"
#include "bench/cli/output_file.hpp"
#include "bench/formats/comparison_output.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/model/axes.hpp"

namespace ringside {
namespace {

double parse_threshold(const std::string& text) {
  const double threshold = parse_number(text);
  if (threshold <= 0) throw InputError("it must be above 0");
  if (threshold >= 1 && !trim(text).ends_with('%'))
    throw InputError(fmt::format("write {}% if that is a percentage", text));
  return threshold;
}

std::vector<std::string> parse_ignored(const std::string& list) {
  constexpr auto kEssential = name_list("op", "size", "count", "tokens", "mode");
  std::vector<std::string> names;
  for (const std::string_view given : split(list, ',')) {
    const std::string_view name = canonical_name(given) == "ranks" ? "ranks" : find_axis(given).name;
    if (std::find(kEssential.begin(), kEssential.end(), name) != kEssential.end()) {
      throw InputError(fmt::format("cases that differ in {} are never compared", name));
    }
    names.emplace_back(name);
  }
  return names;
}

void require_separate_launches(const LaunchSet& baseline, const LaunchSet& candidate) {
  std::set<std::pair<dev_t, ino_t>> baseline_files;
  for (const LaunchSet* set : {&baseline, &candidate}) {
    for (const Launch& launch : set->launches) {
      struct stat file {};
      if (stat(report_file(launch.path).c_str(), &file) != 0) continue;
      const std::pair identity(file.st_dev, file.st_ino);
      if (set == &baseline) {
        baseline_files.insert(identity);
      } else if (baseline_files.contains(identity)) {
        throw InputError(fmt::format(
            "cannot gate: the launch {} is on both sides; --side-by-side compares them without gating",
            launch.path));
      }
    }
  }
  if (const std::optional<Copy> copy = find_copy(std::array{&baseline, &candidate})) {
    throw InputError(
        fmt::format("cannot gate: {} and {} are copies of one launch, on both sides; "
                    "--side-by-side compares them without gating",
                    copy->first->path, copy->second->path));
  }
}

class CompareCommand : public Command {
 public:
  [[nodiscard]] std::string name() const override { return "compare"; }
  [[nodiscard]] std::string summary() const override {
    return "Decide whether a candidate is slower than a baseline";
  }

  std::vector<Option> options() override {
    return {
        {"BASELINE", "", "a report, a run's folder or a folder of launches", &baseline_, true},
        {"CANDIDATE", "", "likewise", &candidate_, true},
        {"--threshold", "PERCENT", "the least slowdown that matters; a pass rules out twice this [5%]",
         &threshold_},
        {"--allow-single-runs", "", "where launches are too few for a test, judge by the ratio alone",
         &options_.allow_single_runs},
        {"--side-by-side", "", "compare clusters, topologies, backends or tools, and do not gate",
         &options_.side_by_side},
        {"--ignore", "AXES", "side by side, leave these out of the match: backend,ranks,memory", &ignore_},
        {"--baseline-only", "AXIS=VALUES", "keep only these cases of the baseline; may repeat",
         &baseline_only_},
        {"--candidate-only", "AXIS=VALUES", "keep only these cases of the candidate; may repeat",
         &candidate_only_},
        {"--json", "FILE", "also write the comparison as JSON", &json_},
        {"--junit", "FILE", "also write it as JUnit XML", &junit_},
        {"--markdown", "FILE", "also write it as Markdown", &markdown_}};
  }

  ExitCode run() override {
    const std::array inputs{baseline_.value_or(""), candidate_.value_or("")};
    clear_outputs({{"--json", json_}, {"--junit", junit_}, {"--markdown", markdown_}}, inputs);
    if (threshold_) options_.threshold = parse_option("--threshold", *threshold_, parse_threshold);
    for (const std::string& list : ignore_) {
      if (!options_.side_by_side)
        throw InputError("--ignore needs --side-by-side: the gate matches whole ids");
      for (std::string& axis : parse_option("--ignore", list, parse_ignored))
        options_.ignored_axes.push_back(std::move(axis));
    }
    if (!options_.side_by_side && !std::is_permutation(baseline_only_.begin(), baseline_only_.end(),
                                                       candidate_only_.begin(), candidate_only_.end())) {
      throw InputError(
          "cannot gate: --baseline-only and --candidate-only differ; give both the same filters, or pass "
          "--side-by-side");
    }

    auto reading = std::async(std::launch::async, [&] { return read_launches(inputs[1]); });
    LaunchSet baseline = read_launches(inputs[0]);
    LaunchSet candidate = reading.get();
    require_no_copies(baseline);
    require_no_copies(candidate);
    if (!options_.side_by_side) require_separate_launches(baseline, candidate);
    apply_filters(baseline, "--baseline-only", baseline_only_);
    apply_filters(candidate, "--candidate-only", candidate_only_);
    const Comparison comparison = compare(baseline, candidate, options_);
    fmt::print("{}", comparison_to_table(comparison));
    if (json_) write_file(*json_, comparison_to_json(comparison));
    if (junit_) write_file(*junit_, comparison_to_junit(comparison));
    if (markdown_) write_file(*markdown_, comparison_to_markdown(comparison));
    return comparison.exit_code;
  }

 private:
  static void apply_filters(LaunchSet& set, const std::string& flag,
                            const std::vector<std::string>& filters) {
    for (const std::string& filter : filters)
      parse_option(flag, filter, [&](const std::string& text) { keep_only(set, text); });
  }

  CompareOptions options_;
  std::optional<std::string> baseline_, candidate_, threshold_, json_, junit_, markdown_;
  std::vector<std::string> ignore_, baseline_only_, candidate_only_;
};

}  // namespace

std::unique_ptr<Command> make_compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace ringside
