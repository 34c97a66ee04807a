// Summaries of samples.
#pragma once

#include <span>
#include <vector>

#include "bench/model/result.hpp"

namespace ringside {

// Each takes at least one sample. Quantiles interpolate between neighbours.
double quantile_of_sorted(std::span<const double> sorted, double fraction);
double median(std::vector<double> samples);
Summary summarize(std::vector<double> samples);

// How far the median's 95% confidence interval reaches on its longer side, as a share of the median.
// It assumes no distribution, and is infinite where the samples are too few to give one.
double median_precision(std::vector<double> samples);

}  // namespace ringside
