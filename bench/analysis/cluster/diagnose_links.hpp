// The whole diagnosis of pair results: the pairs against each other, the routes that they took, and what no
// pair covers.
#pragma once

#include "bench/analysis/cluster/diagnose.hpp"

namespace ringside {

// `report` is that of the run of `links`, or null for a table alone.
Diagnosis diagnose_links(const PairResults& results, const Report* report, double slow_share);

}  // namespace ringside
