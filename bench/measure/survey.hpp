// The topology of every host in the job.
#pragma once

#include "bench/runtime/machine.hpp"

namespace ringside {

// Collective. The result is empty on all ranks but 0.
Topology survey_hosts(const Machine& machine);

}  // namespace ringside
