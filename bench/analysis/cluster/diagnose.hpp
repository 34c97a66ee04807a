// Names the slow or late part of a cluster.
#pragma once

#include "bench/analysis/cluster/grade_pairs.hpp"
#include "bench/analysis/cluster/rounds.hpp"
#include "bench/model/result.hpp"

namespace ringside {

Diagnosis diagnose_pairs(const PairResults& results, double slow_share);

// An ordinary run shows late ranks, and slow hosts where a case ran in a group on each.
Diagnosis diagnose_run(const Report& report, double slow_share);

// A run that did not end well is never healthy.
void note_status(Diagnosis& diagnosis, const Report& report);

// Merges each suspect's entries and orders them, and sets the verdict and the hosts to exclude.
void conclude(Diagnosis& diagnosis, size_t hosts);

// The slow and failed pairs to measure again alone: the worst first, and only a few for each endpoint.
Pairs pairs_to_recheck(const PairResults& results, double slow_share);

// The rank that starts a case's calls well after all the others, if there is one.
std::optional<int> find_late_rank(const CaseResult& result);

// One for each test that has bandwidths.
std::vector<HeatMap> heat_maps(const PairResults& results);

}  // namespace ringside
