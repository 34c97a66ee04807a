// The topology of every host in the job.
#pragma once

#include "bench/runtime/machine.hpp"

namespace ringside {

// Both are collective. The result is empty on all ranks but 0.
Topology survey_hosts(const Machine& machine);

// For a job that could not open its GPUs. No rank is given one.
Topology survey_hosts(World& world);

}  // namespace ringside
