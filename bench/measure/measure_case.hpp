// One case from start to finish: prepare, choose an algorithm, warm up, sample, validate, gather.
#pragma once

#include "bench/measure/copy_floor.hpp"
#include "bench/measure/lane.hpp"
#include "bench/model/result.hpp"

namespace ringside {

// Collective. Sets the status and what was resolved on every rank, and the figures on rank 0. `floor` and
// `timeline` may be null. Throws Unsupported where the case is to be skipped.
void measure_case(const Case& c, Machine& machine, Device& device, Backend& backend, const CopyFloor* floor,
                  CaseResult& result, Timeline* timeline);

// The same for lanes that are ready, each on a stream of its own. The result has the work of all of them over
// the time that they take together, and each lane's phases.
void measure_lanes(std::span<const Lane> lanes, const Team& team, Machine& machine, const CopyFloor* floor,
                   CaseResult& result, Timeline* timeline);

}  // namespace ringside
