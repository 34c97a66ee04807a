// Measures the op `replay`: a job's calls back to back, in its order.
#pragma once

#include "bench/backends/backend.hpp"

namespace ringside {

// Collective. Only rank 0's result gains figures.
void measure_replay(const Case& c, Machine& machine, Backend& backend, CaseResult& result);

}  // namespace ringside
