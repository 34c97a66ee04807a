#include "bench/results/compare_runs.hpp"

#include <algorithm>
#include <future>

#include "bench/formats/comparison_output.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/results/diagnosis.hpp"
#include "bench/results/launch_sets.hpp"

namespace ringside {
namespace {

void check_matching(const CompareRequest& request) {
  for (const std::string& axis : request.options.ignored_axes) {
    if (!request.options.side_by_side)
      throw InputError("--ignore needs --side-by-side: the gate matches whole ids");
    if (std::ranges::count(kEssentialAxes, axis) > 0)
      throw InputError("--ignore: cases that differ in {} are never compared", axis);
  }
  if (!request.options.side_by_side &&
      !std::ranges::is_permutation(request.baseline_only, request.candidate_only)) {
    throw InputError(
        "cannot gate: --baseline-only and --candidate-only differ; give both the same filters, or pass "
        "--side-by-side");
  }
}

Comparison comparison_of(const CompareRequest& request) {
  auto reading = std::async(std::launch::async, [&] { return read_launches(request.candidate); });
  LaunchSet baseline = read_launches(request.baseline);
  LaunchSet candidate = reading.get();
  const std::filesystem::path baseline_pairs = links_of(request.baseline);
  const std::filesystem::path candidate_pairs = links_of(request.candidate);
  if (!baseline_pairs.empty() || !candidate_pairs.empty()) {
    if (baseline_pairs.empty() || candidate_pairs.empty())
      throw InputError("a run of links can be compared only with another");
    if (!request.options.side_by_side)
      throw InputError(
          "cannot gate runs of links; --side-by-side compares them, and 'ringside diagnose' judges one");
    if (!request.baseline_only.empty() || !request.candidate_only.empty())
      throw InputError("a run of links has no cases for --baseline-only or --candidate-only to choose from");
    return compare_links(baseline, read_pairs(baseline_pairs), candidate, read_pairs(candidate_pairs),
                         request.options);
  }
  require_no_copies(baseline);
  require_no_copies(candidate);
  if (!request.options.side_by_side) require_separate_launches(baseline, candidate);
  for (const std::string& filter : request.baseline_only)
    naming("--baseline-only", [&] { keep_only(baseline, filter); });
  for (const std::string& filter : request.candidate_only)
    naming("--candidate-only", [&] { keep_only(candidate, filter); });
  return compare(baseline, candidate, request.options);
}

}  // namespace

void clear_outputs(const CompareRequest& request) {
  clear_outputs({{"--json", request.json}, {"--junit", request.junit}, {"--markdown", request.markdown}},
                std::array{request.baseline, request.candidate});
}

ExitCode compare_runs(const CompareRequest& request, const Console& console) {
  check_matching(request);
  const Comparison comparison = comparison_of(request);
  console.out << comparison_to_table(comparison) << std::flush;
  if (request.json) write_file(*request.json, comparison_to_json(comparison));
  if (request.junit) write_file(*request.junit, comparison_to_junit(comparison));
  if (request.markdown) write_file(*request.markdown, comparison_to_markdown(comparison));
  return comparison.exit_code;
}

}  // namespace ringside
