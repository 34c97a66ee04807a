#include "bench/analysis/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace ringside {

double quantile_of_sorted(std::span<const double> sorted, double fraction) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, sorted.size() - 1);
  return std::lerp(sorted[below], sorted[above], position - static_cast<double>(below));
}

double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return quantile_of_sorted(samples, 0.5);
}

Summary summarize(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  return {.p50 = quantile_of_sorted(samples, 0.5),
          .mean = mean,
          .min = samples.front(),
          .max = samples.back(),
          .p99 = quantile_of_sorted(samples, 0.99),
          .p25 = quantile_of_sorted(samples, 0.25),
          .p75 = quantile_of_sorted(samples, 0.75),
          .stddev = samples.size() > 1 ? std::sqrt(squares / (count - 1)) : 0};
}

double median_precision(std::vector<double> samples) {
  // The number of samples below the true median is binomial; this is its normal approximation.
  const auto count = static_cast<double>(samples.size());
  const double outside = std::floor((count - 1 - 1.96 * std::sqrt(count)) / 2);
  if (outside < 0) return std::numeric_limits<double>::infinity();
  std::sort(samples.begin(), samples.end());
  const double middle = quantile_of_sorted(samples, 0.5);
  const auto skipped = static_cast<size_t>(outside);
  const double reach = std::max(middle - samples[skipped], samples[samples.size() - 1 - skipped] - middle);
  return reach == 0 ? 0 : reach / middle;
}

}  // namespace ringside
