// What looks wrong in a topology, and how two differ. Each result is a sentence.
#pragma once

#include "bench/model/topology.hpp"

namespace ringside {

std::vector<std::string> topology_findings(const Topology& topology);
std::vector<std::string> topology_differences(const Topology& before, const Topology& after);

}  // namespace ringside
