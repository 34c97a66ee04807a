// The jobs of a resumed run may have had different hosts.
#pragma once

#include "bench/analysis/cluster/diagnose.hpp"

namespace ringside {

// As `diagnose_run`, with each case laid to the hosts that measured it.
Diagnosis diagnose_jobs(Report report, double slow_share);

}  // namespace ringside
