#include "bench/analysis/judge.hpp"

#include <algorithm>

#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

constexpr double kGateRisk = 0.05;       // of taking noise for a change, shared among all the cases
constexpr double kIntervalRisk = 0.025;  // at each end of the printed interval
constexpr double kThresholdRisk = 0.25;  // of taking a real change below the threshold for one above it

}  // namespace

Judge::Judge(const CompareOptions& options, size_t cases)
    : threshold_(options.threshold),
      allow_single_runs_(options.allow_single_runs),
      case_risk_(std::min(kGateRisk / static_cast<double>(std::max<size_t>(cases, 1)), kIntervalRisk)) {}

Judgement Judge::operator()(std::span<const double> baseline_us, std::span<const double> candidate_us) {
  const std::vector<double> ratios = pairwise_ratios(baseline_us, candidate_us);
  const auto depth = [&](double risk) { return test_.depth(baseline_us.size(), candidate_us.size(), risk); };
  Ratio ratio{quantile_of_sorted(ratios, 0.5)};
  if (const auto outside = depth(kIntervalRisk))
    ratio.interval = {ratios[*outside], ratios.rbegin()[*outside]};

  const double limit = 1 + threshold_;
  const auto corrected = depth(case_risk_);
  if (!corrected || !ratio.interval) {
    if (!allow_single_runs_) return {ratio, CaseVerdict::Inconclusive};
    if (ratio.estimate > limit) return {ratio, CaseVerdict::Slower};
    return {ratio, ratio.estimate < 1 / limit ? CaseVerdict::Faster : CaseVerdict::Same};
  }
  const auto [low, high] = *ratio.interval;
  if (ratios[*corrected] > 1 && ratios[depth(kThresholdRisk).value_or(0)] > limit)
    return {ratio, CaseVerdict::Slower, true};
  if (high < 1 && ratio.estimate < 1 / limit) return {ratio, CaseVerdict::Faster, true};
  const bool open = low > limit || high >= 1 + ruled_out();
  return {ratio, open ? CaseVerdict::Inconclusive : CaseVerdict::Same, true};
}

size_t Judge::launches_needed() const { return group_size_needed(case_risk_); }

}  // namespace ringside
