#include "bench/analysis/pool.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "bench/analysis/soak_history.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

CaseResult pool_times(const CaseHistory& history) {
  if (history.timed.size() < 2) return *(history.timed.empty() ? history.results : history.timed).front();
  const std::vector<double> times = history.times_us();
  const Summary pooled = summarize(times);
  const auto middle =
      std::ranges::min_element(times, {}, [&](double time) { return std::abs(time - pooled.p50); });
  CaseResult result = *history.timed[middle - times.begin()];
  for (const Metric metric : Metric::all()) {
    const std::optional<double> value = result.metrics.get(metric);
    if (value && metric.info().kind == MetricInfo::Kind::Rate)
      result.metrics.set(metric, *value * *middle / pooled.p50);
  }
  result.time_us = pooled;
  result.samples = std::ssize(times);
  return result;
}

CaseResult pool_case(const CaseHistory& history) {
  if (const CaseResult* failed = history.failure()) return *failed;
  CaseResult result = pool_times(history);
  for (const CaseResult* each : history.results) {
    if (result.missed.empty()) result.missed = each->missed;
    if (soak_findings(result).empty() && !soak_findings(*each).empty()) {
      result.soak = each->soak;
      result.clocks = each->clocks;
    }
  }
  return result;
}

std::vector<CaseResult> fold_repeats(const std::vector<CaseResult>& rows) {
  std::vector<CaseHistory> groups;
  std::unordered_map<std::string_view, size_t> positions;
  for (const CaseResult& row : rows) {
    const auto [entry, fresh] = positions.emplace(row.id, groups.size());
    if (fresh) groups.emplace_back();
    // Sizes too small to share out all come to 0 bytes. They are not cycles of one size.
    if (fresh || row.status != CaseStatus::Ok || field_text(row.params, "size_bytes") != "0")
      groups[entry->second].add(row);
  }
  std::vector<CaseResult> cases;
  for (const CaseHistory& group : groups) cases.push_back(pool_case(group));
  return cases;
}

}  // namespace

Report pool_launches(const LaunchSet& set) {
  Report pooled{RunStatus::Ok};
  for (const auto& [path, report] : set.launches) {
    if (pooled.run.ranks == 0) pooled.run = report.run;
    worsen(pooled, report.status, set.launches.size() == 1 ? report.reason : path + ": " + report.reason);
  }
  for (const CaseHistory& history : case_histories(set)) pooled.cases.push_back(pool_case(history));
  return pooled;
}

std::vector<Report> merge_tables(const std::vector<Report>& tables) {
  std::vector<Report> runs;
  std::unordered_map<std::string, size_t> next_run;  // for each id, the first run after those that have it
  for (const Report& table : tables) {
    const std::vector<CaseResult> cases = fold_repeats(table.cases);
    size_t position = 0;
    for (const CaseResult& result : cases) position = std::max(position, next_run[result.id]);
    for (const CaseResult& result : cases) next_run[result.id] = position + 1;
    if (position == runs.size()) runs.push_back({RunStatus::Ok, "", table.run});
    Report& run = runs[position];
    const bool shared_gpu = run.run.shared_gpu || table.run.shared_gpu;
    if (table.run.ranks > run.run.ranks) run.run = table.run;
    run.run.shared_gpu = shared_gpu;
    run.cases.insert(run.cases.end(), cases.begin(), cases.end());
    run.run.planned_cases = std::ssize(run.cases);
    worsen(run, table.status, table.reason);
  }
  return runs;
}

}  // namespace ringside
