// What looks wrong in a topology, and how two differ.
#pragma once

#include "bench/model/outcome.hpp"
#include "bench/model/topology.hpp"

namespace ringside {

using Sentences = std::vector<std::string>;

// What looks wrong within one host, and what could not be checked there. The sentences do not name the host.
Sentences host_findings(const HostTopology& host);
Sentences host_not_checked(const HostTopology& host);

// Those of its findings that are about ranks bound far from their GPUs.
Sentences far_ranks(const HostTopology& host);

Findings topology_findings(const Topology& topology);

// What the findings do not cover, since no driver or file said it.
Sentences topology_not_checked(const Topology& topology);

Sentences topology_differences(const Topology& before, const Topology& after);

// The kinds of fact that only one of the two states.
Sentences topology_not_compared(const Topology& before, const Topology& after);

}  // namespace ringside
