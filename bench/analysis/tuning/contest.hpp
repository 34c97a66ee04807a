// Whether a setting beats the baseline by more than noise explains.
#pragma once

#include <algorithm>
#include <utility>

#include "bench/analysis/compare.hpp"
#include "bench/analysis/statistics.hpp"
#include "bench/model/tuning.hpp"

namespace ringside {

// Comparisons with the baseline. The more there are, the stronger the evidence for each must be. As in the
// gate, even a single one needs four launches.
class Contest {
 public:
  Contest(size_t comparisons, double threshold, size_t& launches_needed)
      : risk_(kRisk / static_cast<double>(std::max<size_t>(comparisons, 2))),
        threshold_(threshold),
        launches_needed_(launches_needed) {}

  Gain gain(std::span<const double> baseline, std::span<const double> other) {
    const std::vector<double> ratios = pairwise_ratios(baseline, other);
    Gain gain{1 - quantile_of_sorted(ratios, 0.5)};
    if (const auto outside = test_.depth(baseline.size(), other.size(), risk_)) {
      gain.least = 1 - ratios.rbegin()[static_cast<ptrdiff_t>(*outside)];
    } else if (!std::exchange(too_few_, true)) {
      launches_needed_ = std::max(launches_needed_, group_size_needed(risk_));
    }
    return gain;
  }

  [[nodiscard]] bool wins(const Gain& gain) const { return gain.least > 0.0 && gain.expected >= threshold_; }

 private:
  static constexpr double kRisk = 0.05;  // of any win at all from noise, shared among the comparisons

  double risk_;
  double threshold_;
  size_t& launches_needed_;
  bool too_few_ = false;
  RankTest test_;
};

}  // namespace ringside
