// A host as hwloc sees it.
#pragma once

#include "bench/model/topology.hpp"

namespace ringside {

// This host, with what Linux knows of its PCIe links and ports.
HostTopology probe_host();

// From the output of `lstopo --of xml`. Throws InputError that names `source`.
HostTopology parse_hwloc_topology(const std::string& text, const std::string& source);

// The CPUs that this process may run on, as "0-7,64-71".
std::string own_cpus();

std::vector<int> numa_nodes_of(const std::string& cpus, const HostTopology& host);

}  // namespace ringside
