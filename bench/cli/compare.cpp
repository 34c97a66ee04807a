#include <iostream>

#include "bench/cli/command.hpp"
#include "bench/ops/axes.hpp"
#include "bench/results/compare_runs.hpp"

namespace ringside {
namespace {

std::vector<std::string> parse_ignored(const std::string& list) {
  std::vector<std::string> names;
  for (const std::string_view given : split(list, ','))
    names.emplace_back(canonical_name(given) == "ranks" ? "ranks" : find_axis(given).name);
  return names;
}

class CompareCommand : public Command {
 public:
  CompareCommand() : Command("compare", "Decide whether a candidate is slower than a baseline") {}

  std::vector<Option> options() override {
    return {
        {"BASELINE", "", "a report, a run's folder or a folder of launches", &baseline_, true},
        {"CANDIDATE", "", "likewise", &candidate_, true},
        {"--threshold", "PERCENT", "the least slowdown that matters; a pass rules out twice this [5%]",
         &threshold_},
        {"--allow-single-runs", "", "where launches are too few for a test, judge by the ratio alone",
         &request_.options.allow_single_runs},
        {"--side-by-side", "", "compare clusters, topologies, backends or tools, and do not gate",
         &request_.options.side_by_side},
        {"--ignore", "AXES", "side by side, leave these out of the match: backend,ranks,memory", &ignore_},
        {"--baseline-only", "AXIS=VALUES", "keep only these cases of the baseline; may repeat",
         &request_.baseline_only},
        {"--candidate-only", "AXIS=VALUES", "keep only these cases of the candidate; may repeat",
         &request_.candidate_only},
        {"--json", "FILE", "also write the comparison as JSON", &request_.json},
        {"--junit", "FILE", "also write it as JUnit XML", &request_.junit},
        {"--markdown", "FILE", "also write it as Markdown", &request_.markdown}};
  }

  ExitCode run() override {
    request_.baseline = baseline_.value_or("");
    request_.candidate = candidate_.value_or("");
    clear_outputs(request_);
    if (threshold_) request_.options.threshold = slowdown_option(*threshold_);
    for (const std::string& list : ignore_) {
      for (std::string& axis : parse_option("--ignore", list, parse_ignored))
        request_.options.ignored_axes.push_back(std::move(axis));
    }
    return compare_runs(request_, {std::cout, std::cerr});
  }

 private:
  CompareRequest request_;
  std::optional<std::string> baseline_, candidate_, threshold_;
  std::vector<std::string> ignore_;
};

}  // namespace

std::unique_ptr<Command> make_compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace ringside
