// Two runs of `links` side by side. compare.hpp declares the function.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/analysis/compare.hpp"
#include "bench/analysis/matching.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

constexpr size_t kMostPairsListed = 20;

// One direction of a pair at its best, which may be alone. Its figures are 0 where it only failed.
struct BestWay {
  int from = 0;  // numbers that both runs share
  int to = 0;
  float gb_s = 0;
  float latency_us = 0;

  [[nodiscard]] std::pair<int, int> ends() const { return {from, to}; }
};

// Two jobs may number their ranks differently, so an end goes by its host and its local rank.
class Ends {
 public:
  int number_of(const Endpoint& end) {
    const std::string name = end.rank < 0         ? end.host
                             : end.local_rank < 0 ? end.label()
                                                  : fmt::format("{} local rank {}", end.host, end.local_rank);
    const auto [entry, fresh] = numbers_.try_emplace(name, static_cast<int>(names.size()));
    if (fresh) names.push_back(name);
    return entry->second;
  }

  std::vector<std::string> names;

 private:
  std::map<std::string, int> numbers_;
};

using WaysByTest = std::map<std::string, std::vector<BestWay>>;  // each in the order of its ends

std::vector<BestWay> merged(std::vector<BestWay> rows) {
  std::ranges::sort(rows, {}, &BestWay::ends);
  std::vector<BestWay> ways;
  for (const BestWay& row : rows) {
    if (ways.empty() || ways.back().ends() != row.ends()) ways.push_back(row);
    if (row.gb_s > ways.back().gb_s) ways.back() = row;
  }
  return ways;
}

WaysByTest best_ways(const PairResults& results, Ends& ends) {
  std::vector<int> numbers;
  for (const Endpoint& end : results.endpoints) numbers.push_back(ends.number_of(end));
  std::vector<std::vector<BestWay>> rows(results.tests.size());
  for (const PairResult& row : results.rows) {
    BestWay& way = rows[row.test].emplace_back(BestWay{numbers[row.from], numbers[row.to]});
    if (!row.failed) std::tie(way.gb_s, way.latency_us) = std::pair(row.bandwidth_gb_s, row.latency_us);
  }
  WaysByTest ways;
  for (size_t test = 0; test < rows.size(); ++test) ways[results.tests[test]] = merged(std::move(rows[test]));
  return ways;
}

std::optional<double> quantile_of(const std::vector<BestWay>& ways, float BestWay::*figure, double fraction) {
  std::vector<double> values;
  for (const BestWay& way : ways) {
    if (way.*figure > 0) values.push_back(way.*figure);
  }
  if (values.empty()) return {};
  std::ranges::sort(values);
  return quantile_of_sorted(values, fraction);
}

LinkComparison of_rates(std::string what, std::optional<double> before, std::optional<double> after) {
  return {std::move(what), "GB/s", before, after,
          before && after ? std::optional(*before / *after) : std::nullopt};
}

LinkComparison of_times(std::string what, std::optional<double> before, std::optional<double> after) {
  return {std::move(what), "us", before, after,
          before && after ? std::optional(*after / *before) : std::nullopt};
}

// Adds the pairs that both sides have and that changed most, the worst first, and a note of how many did.
void add_pairs(const std::string& test, const std::vector<BestWay>& before, const std::vector<BestWay>& after,
               const Ends& ends, Comparison& comparison) {
  struct Changed {
    const BestWay* before;
    const BestWay* after;
    double ratio;  // infinite where it now fails
  };
  const double limit = 1 + comparison.options.threshold;
  std::vector<Changed> changed;
  size_t shared = 0;
  for (const BestWay& way : before) {
    const auto partner = std::ranges::lower_bound(after, way.ends(), {}, &BestWay::ends);
    if (partner == after.end() || partner->ends() != way.ends()) continue;
    ++shared;
    if (way.gb_s > limit * partner->gb_s || partner->gb_s > limit * way.gb_s)
      changed.push_back({&way, &*partner, partner->gb_s > 0 ? way.gb_s / partner->gb_s : INFINITY});
  }
  if (shared == 0) return comparison.notes.push_back(test + ": the two runs have no pair in common");
  std::ranges::stable_sort(changed, std::greater(), &Changed::ratio);
  const size_t slower = std::ranges::count_if(changed, [](const Changed& each) { return each.ratio > 1; });
  comparison.notes.push_back(fmt::format(
      "{}: of the {} directions that both runs have, {} are slower or fail and {} are faster, by one "
      "measurement each{}",
      test, shared, slower, changed.size() - slower,
      changed.size() > kMostPairsListed ? fmt::format("; the worst {} are listed", kMostPairsListed) : ""));
  const auto rate = [](const BestWay* way) {
    return way->gb_s > 0 ? std::optional<double>(way->gb_s) : std::nullopt;
  };
  for (const Changed& each : std::span(changed).first(std::min(changed.size(), kMostPairsListed))) {
    comparison.links.push_back(of_rates(
        fmt::format("{}: {} -> {}", test, ends.names[each.before->from], ends.names[each.before->to]),
        rate(each.before), rate(each.after)));
  }
}

}  // namespace

Comparison compare_links(const LaunchSet& baseline, const PairResults& baseline_pairs,
                         const LaunchSet& candidate, const PairResults& candidate_pairs,
                         const CompareOptions& options) {
  Comparison comparison{.options = options,
                        .baseline = {baseline.path, 1},
                        .candidate = {candidate.path, 1},
                        .problems = launch_problems(baseline, /*needs_cases=*/false),
                        .differences = find_differences(baseline, candidate)};
  std::ranges::move(launch_problems(candidate, /*needs_cases=*/false),
                    std::back_inserter(comparison.problems));

  Ends ends;
  WaysByTest before = best_ways(baseline_pairs, ends);
  WaysByTest after = best_ways(candidate_pairs, ends);
  for (const auto& entry : after) before.try_emplace(entry.first);
  for (const auto& [test, ways] : after)
    comparison.failed_directions += std::ranges::count(ways, 0.0F, &BestWay::gb_s);
  std::vector<double> ratios;
  for (const auto& entry : before) {
    const std::string& test = entry.first;
    const auto add = [&](auto compare_as, const char* what, float BestWay::*figure, double fraction) {
      LinkComparison link = compare_as(test + ": " + what, quantile_of(before[test], figure, fraction),
                                       quantile_of(after[test], figure, fraction));
      if (link.baseline || link.candidate) comparison.links.push_back(link);
      return link.ratio;
    };
    if (const auto ratio = add(of_rates, "the typical pair", &BestWay::gb_s, 0.5)) ratios.push_back(*ratio);
    add(of_rates, "the slowest working pair", &BestWay::gb_s, 0);
    add(of_times, "the typical latency", &BestWay::latency_us, 0.5);
  }
  for (const auto& [test, ways] : before) add_pairs(test, ways, after[test], ends, comparison);

  if (ratios.empty()) {
    comparison.problems.push_back(
        {"no figures", "no kind of path has a bandwidth on both sides", ExitCode::Inconclusive});
  } else {
    comparison.overall_ratio = geometric_mean(ratios);
  }
  comparison.exit_code = exit_code_for(RunStatus::Ok, comparison.problems);
  return comparison;
}

}  // namespace ringside
