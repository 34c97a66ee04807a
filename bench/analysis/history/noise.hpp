// How much a series varies from night to night, and which of its nights are bad ones.
#pragma once

#include "bench/analysis/history/partition.hpp"

namespace ringside {

using Points = std::vector<NightPoint>;

// A standard deviation, from the differences between neighbours, which a step or a drift hardly touches.
double noise_of(const Points& points);

// A closer estimate, once the pieces are known.
double noise_around(const std::vector<FittedPiece>& pieces, const Points& points);

// Of each point's error with the next one's.
double correlation_around(const std::vector<FittedPiece>& pieces, const Points& points);

// The Hampel filter.
Points without_strays(const Points& points, double noise);

// Where bad nights cluster, one may pass the filter and bend a piece towards itself. Each piece that does
// not fit its points loses the one that is furthest from a wider window's median.
Points without_misfits(const Points& points, const std::vector<FittedPiece>& pieces, double noise);

}  // namespace ringside
