// The launches of a sweep, and the jobs of a resumed run, may have had different hosts.
#pragma once

#include <functional>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/model/launches.hpp"

namespace ringside {

// All that ordinary runs show, with each case laid to the hosts that measured it. `load_lists` fills in
// a case's ranks and groups, and is called only for the launch that stands for the case.
Diagnosis diagnose_jobs(const LaunchSet& set, double slow_share,
                        const std::function<void(CaseResult&)>& load_lists);

}  // namespace ringside
