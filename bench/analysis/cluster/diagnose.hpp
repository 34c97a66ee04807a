// Names the slow or late part of a cluster.
#pragma once

#include "bench/analysis/cluster/grade_pairs.hpp"
#include "bench/analysis/cluster/rounds.hpp"
#include "bench/analysis/cluster/verdict.hpp"

namespace ringside {

// Compares the pairs with each other. `diagnose_links` adds what they leave out.
Diagnosis diagnose_pairs(const PairResults& results, double slow_share);

// The timings of an ordinary run show late ranks, and slow groups where a case ran in several.
Diagnosis diagnose_run(const Report& report, double slow_share);

// The slow and failed pairs to measure again alone: the worst first, and only a few for each endpoint.
Pairs pairs_to_recheck(const PairResults& results, double slow_share);

// The rank that starts a case's calls well after all the others, if there is one.
std::optional<int> find_late_rank(const CaseResult& result);

// One for each test that has bandwidths.
std::vector<HeatMap> heat_maps(const PairResults& results);

}  // namespace ringside
