// Names the slow or late part of a cluster.
#pragma once

#include <cmath>
#include <functional>

#include "bench/analysis/cluster/grade_pairs.hpp"
#include "bench/analysis/cluster/rounds.hpp"
#include "bench/analysis/cluster/verdict.hpp"
#include "bench/model/outcome.hpp"

namespace ringside {

// While all hosts send at once, routes collide by chance.
inline constexpr double kLeastLossUnderLoad = 0.25;

// Compares the pairs with each other. Pairs across the network that are too few for that still count as
// judged where each reaches `sound_gb_s`.
Diagnosis diagnose_pairs(const PairResults& results, const Threshold& threshold,
                         double sound_gb_s = INFINITY);

// The same, with the figure that they should reach, their routes, and what no pair covers. `report` is that
// of the run of `links`, or null for a table alone. With `hosts_are_judged`, the caller answers for the links
// within hosts.
Diagnosis diagnose_links(const PairResults& results, const Report* report, const Criteria& criteria,
                         bool hosts_are_judged = false);

// The slow and failed pairs to measure again alone: the worst first, and only a few for each endpoint.
PairList pairs_to_recheck(const PairResults& results, const Threshold& threshold);

// One for each test that has bandwidths.
std::vector<HeatMap> heat_maps(const PairResults& results);

// All that ordinary runs show. Launches, and the jobs of a resumed run, may have had different hosts, so each
// case is laid to those that measured it. `load_lists` fills in a case's ranks and groups, and is called only
// for the launch that stands for the case.
Diagnosis diagnose_jobs(LaunchSet set, const Criteria& criteria,
                        const std::function<void(CaseResult&)>& load_lists);

// The tables of another tool's logs, each with the machine that it ran on.
Diagnosis diagnose_tables(const std::vector<Report>& tables, const Criteria& criteria);

// What a run's cases say outright: missed expectations, a soak's findings, throttled GPUs, a fall back on
// sockets, and cases that have no result.
Diagnosis findings_of_cases(const Report& report);

// Compares the groups that ran a case side by side: hosts, rails, or any others of one shape. False where no
// case has two groups to compare.
bool find_slow_groups(const Report& report, double slow_share, Diagnosis& diagnosis);

// The rank that starts a case's calls well after all the others, if there is one.
std::optional<int> find_late_rank(const CaseResult& result);

}  // namespace ringside
