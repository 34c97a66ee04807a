// A host as `topo` prints it.
#pragma once

#include "bench/model/topology.hpp"

namespace ringside {

// Its summary, devices, paths and ranks.
std::string topology_table(const HostTopology& host);

}  // namespace ringside
