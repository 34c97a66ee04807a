// The launches of a sweep, and the jobs of a resumed run, may have had different hosts.
#pragma once

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/model/launches.hpp"

namespace ringside {

// All that ordinary runs show, with each case laid to the hosts that measured it.
Diagnosis diagnose_jobs(const LaunchSet& set, double slow_share);

}  // namespace ringside
