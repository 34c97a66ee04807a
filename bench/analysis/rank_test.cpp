#include "bench/analysis/rank_test.hpp"

#include <algorithm>
#include <cmath>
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

}  // namespace

std::vector<double> pairwise_ratios(std::span<const double> baseline, std::span<const double> candidate) {
  std::vector<double> ratios;
  for (const double before : baseline) {
    for (const double after : candidate) ratios.push_back(after / before);
  }
  std::sort(ratios.begin(), ratios.end());
  return ratios;
}

std::optional<size_t> RankTest::depth(size_t baseline_size, size_t candidate_size, double risk) {
  std::vector<double>& tail = tails_[{baseline_size, candidate_size}];
  if (tail.empty()) tail = lower_tail(baseline_size, candidate_size);
  const auto within = static_cast<size_t>(std::upper_bound(tail.begin(), tail.end(), risk) - tail.begin());
  return within == 0 ? std::nullopt : std::optional(within - 1);
}

size_t group_size_needed(double risk) {
  RankTest test;
  size_t size = 1;
  while (!test.depth(size, size, risk)) ++size;
  return size;
}

}  // namespace ringside
