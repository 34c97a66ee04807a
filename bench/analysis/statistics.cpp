#include "bench/analysis/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace ringside {
namespace {

// Past this many pairs the exact recurrence loses its digits, and the normal curve is close.
constexpr size_t kMostExactPairs = 2500;

// For each u, the chance that at most u of the n * m pairs are in one order when both groups are alike.
std::vector<double> lower_tail(size_t n, size_t m) {
  std::vector<double> tail(n * m + 1);
  if (n * m > kMostExactPairs) {
    const auto pairs = static_cast<double>(n * m);
    const double width = std::sqrt(pairs * static_cast<double>(n + m + 1) / 6);
    for (size_t u = 0; u < tail.size(); ++u)
      tail[u] = std::erfc((pairs / 2 - static_cast<double>(u) - 0.5) / width) / 2;
    return tail;
  }
  // The orderings with u such pairs are counted by the coefficient of q^u in the product, for i from 1 to n,
  // of (1 - q^(m + i)) / (1 - q^i).
  std::vector<long double> ways(tail.size());
  ways[0] = 1;
  for (size_t i = 1; i <= n; ++i) {
    for (size_t u = n * m; u >= m + i; --u) ways[u] -= ways[u - m - i];
    for (size_t u = i; u <= n * m; ++u) ways[u] += ways[u - i];
  }
  std::partial_sum(ways.begin(), ways.end(), ways.begin());
  for (size_t u = 0; u < tail.size(); ++u) tail[u] = static_cast<double>(ways[u] / ways.back());
  return tail;
}

double nth_least(size_t place, std::vector<double>& samples) {
  std::ranges::nth_element(samples, samples.begin() + static_cast<ptrdiff_t>(place));
  return samples[place];
}

}  // namespace

double quantile_of_sorted(std::span<const double> sorted, double fraction) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, sorted.size() - 1);
  return std::lerp(sorted[below], sorted[above], position - static_cast<double>(below));
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return quantile_of_sorted(samples, 0.5);
}

double lower_median(std::vector<double> samples) { return nth_least((samples.size() - 1) / 2, samples); }
double upper_median(std::vector<double> samples) { return nth_least(samples.size() / 2, samples); }

double geometric_mean(std::span<const double> samples) {
  double logarithms = 0;
  for (const double sample : samples) logarithms += std::log(sample);
  return std::exp(logarithms / static_cast<double>(samples.size()));
}

Summary summarize(std::vector<double> samples) {
  std::ranges::sort(samples);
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
  std::ranges::sort(samples);
  const double middle = quantile_of_sorted(samples, 0.5);
  const auto skipped = static_cast<size_t>(outside);
  const double reach = std::max(middle - samples[skipped], samples[samples.size() - 1 - skipped] - middle);
  return reach == 0 ? 0 : reach / middle;
}

std::vector<double> pairwise_ratios(std::span<const double> baseline, std::span<const double> candidate) {
  std::vector<double> ratios;
  for (const double before : baseline) {
    for (const double after : candidate) ratios.push_back(after / before);
  }
  std::ranges::sort(ratios);
  return ratios;
}

std::optional<size_t> RankTest::depth(size_t baseline_size, size_t candidate_size, double risk) {
  std::vector<double>& tail = tails_[{baseline_size, candidate_size}];
  if (tail.empty()) tail = lower_tail(baseline_size, candidate_size);
  const auto within = static_cast<size_t>(std::ranges::upper_bound(tail, risk) - tail.begin());
  return within == 0 ? std::nullopt : std::optional(within - 1);
}

size_t group_size_needed(double risk) {
  RankTest test;
  size_t size = 1;
  while (!test.depth(size, size, risk)) ++size;
  return size;
}

}  // namespace ringside
