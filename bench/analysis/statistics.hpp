// Summaries of samples, and how two groups of them differ.
#pragma once

#include <map>

#include "bench/model/result.hpp"

namespace ringside {

// Each takes at least one sample. Quantiles interpolate between neighbours.
double quantile_of_sorted(std::span<const double> sorted, double fraction);
double median(std::vector<double> samples);
double geometric_mean(std::span<const double> samples);
Summary summarize(std::vector<double> samples);

// The lesser or the greater of the two in the middle, so that of two parts the slow one is not the standard.
double lower_median(std::vector<double> samples);
double upper_median(std::vector<double> samples);

// How far the median's 95% confidence interval reaches on its longer side, as a share of the median.
// It assumes no distribution, and is infinite where the samples are too few to give one.
double median_precision(std::vector<double> samples);

// Every candidate time over every baseline time, sorted. Their median is the Hodges-Lehmann estimate.
std::vector<double> pairwise_ratios(std::span<const double> baseline, std::span<const double> candidate);

// The Wilcoxon-Mann-Whitney test, in the form of bounds on the ratio of two groups of times.
class RankTest {
 public:
  // How many pairwise ratios to pass over at one end, so that the true ratio lies beyond the next with a
  // chance of at most `risk`. Absent where the groups are too small for that risk.
  std::optional<size_t> depth(size_t baseline_size, size_t candidate_size, double risk);

 private:
  std::map<std::pair<size_t, size_t>, std::vector<double>> tails_;
};

// The least size of two equal groups that gives a bound at this risk.
size_t group_size_needed(double risk);

}  // namespace ringside
