// Where a run's ranks were, and what their hosts held, as its report has it.
#pragma once

#include <map>

#include "bench/model/pairs.hpp"
#include "bench/model/result.hpp"

namespace ringside {

using RankPlaces = std::map<int, Endpoint>;

// Each rank's host, local rank and GPU.
RankPlaces places_of_ranks(const RunInfo& run);

// By a host's name, the host of its kind that the report describes. It points into `run`.
std::map<std::string, const HostTopology*> kinds_by_host(const RunInfo& run);

}  // namespace ringside
