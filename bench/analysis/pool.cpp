#include "bench/analysis/pool.hpp"

#include <cmath>

#include "bench/analysis/soak_history.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

CaseResult pool_times(const CaseHistory& history) {
  if (history.timed.size() < 2) return *(history.timed.empty() ? history.results : history.timed).front();
  const std::vector<double> times = history.times_us();
  const Summary pooled = summarize(times);
  const auto middle = std::min_element(times.begin(), times.end(), [&](double a, double b) {
    return std::abs(a - pooled.p50) < std::abs(b - pooled.p50);
  });
  CaseResult result = *history.timed[static_cast<size_t>(middle - times.begin())];
  for (std::optional<double>* rate : {&result.algbw_gb_s, &result.busbw_gb_s}) {
    if (*rate) *rate = rate->value_or(0) * *middle / pooled.p50;
  }
  result.time_us = pooled;
  result.samples = static_cast<int64_t>(times.size());
  return result;
}

}  // namespace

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

Report pool_launches(const LaunchSet& set) {
  Report pooled{RunStatus::Ok};
  for (const auto& [path, report] : set.launches) {
    if (pooled.run.ranks == 0) pooled.run = report.run;
    worsen(pooled, report.status, set.launches.size() == 1 ? report.reason : path + ": " + report.reason);
  }
  for (const CaseHistory& history : case_histories(set)) pooled.cases.push_back(pool_case(history));
  return pooled;
}

}  // namespace ringside
