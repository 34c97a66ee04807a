// One case from start to finish: prepare, choose an algorithm, warm up, sample, validate, gather.
#pragma once

#include "bench/backends/backend.hpp"
#include "bench/measure/copy_floor.hpp"
#include "bench/model/timeline.hpp"

namespace ringside {

// Collective. Sets the status and what was resolved on every rank, and the figures on rank 0. `floor` and
// `timeline` may be null. Throws Unsupported where the case is to be skipped.
void measure_case(const Case& c, Machine& machine, Backend& backend, const CopyFloor* floor,
                  CaseResult& result, Timeline* timeline);

}  // namespace ringside
