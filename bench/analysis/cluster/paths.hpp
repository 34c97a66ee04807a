// The paths between a host's devices, in NCCL's terms.
#pragma once

#include "bench/model/topology.hpp"

namespace ringside {

// LOC, NVL, PIX, PXB, PHB or SYS, from the nearest to the furthest.
std::string path_between(const PciDevice& a, const PciDevice& b);

// The fastest of the NICs that have the shortest path to the GPU.
std::vector<const PciDevice*> nearest_nics(const HostTopology& host, const PciDevice& gpu);

// Null where the host has no such GPU.
const PciDevice* find_gpu(const HostTopology& host, const std::string& bus_id);

int link_count(const PciDevice& gpu);

// "Gen4 x16", or the rate where only that is known.
std::string describe(const PcieLink& link);

// Adds what follows from the host's devices to its summary.
void summarize_devices(HostTopology& host);

// One host for each different summary, with the names of the others.
Topology kinds_of_host(const Topology& topology);

}  // namespace ringside
