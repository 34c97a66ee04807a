// A rail is the ranks that have one local rank, one on each host, and the network between them.
#pragma once

#include <set>

#include "bench/analysis/cluster/grade_pairs.hpp"

namespace ringside {

// The local rank that both ends have, or -1.
int rail_of(const GradedPair& pair, const PairResults& results);

// The rails that are slow between nearly all of their hosts, while some other rail is not.
std::set<int> slow_rails(const GradedTest& test, const PairResults& results);

// With no evidence yet.
Suspect rail_suspect(int rail);

}  // namespace ringside
