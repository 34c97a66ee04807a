// What looks wrong in a topology, and how two differ. Each result is a sentence.
#pragma once

#include "bench/model/topology.hpp"

namespace ringside {

std::vector<std::string> topology_findings(const Topology& topology);

// What the findings do not cover, since no driver or file said it.
std::vector<std::string> topology_not_checked(const Topology& topology);

std::vector<std::string> topology_differences(const Topology& before, const Topology& after);

// The kinds of fact that only one of the two states.
std::vector<std::string> topology_not_compared(const Topology& before, const Topology& after);

}  // namespace ringside
