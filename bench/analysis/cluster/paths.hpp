// The paths between a host's devices, in NCCL's terms.
#pragma once

#include "bench/model/topology.hpp"

namespace ringside {

// LOC, NVL, PIX, PXB, PHB or SYS, from the nearest to the furthest.
std::string path_between(const PciDevice& a, const PciDevice& b);

// The fastest of the NICs that have the shortest path to the GPU. A port that is down comes last.
std::vector<const PciDevice*> nearest_nics(const HostTopology& host, const PciDevice& gpu);

// Null where the host has no such GPU.
const PciDevice* find_gpu(const HostTopology& host, const std::string& bus_id);

// Empty on a host without GPUs.
std::string path_to_nearest_gpu(const HostTopology& host, const PciDevice& nic);

// Without those to the CPU.
int link_count(const PciDevice& gpu);
int links_to(const PciDevice& gpu, const std::string& target);

// False where the GPU's links are unknown, or name the GPU itself, as in some virtual machines.
bool knows_peers(const PciDevice& gpu);

// "Gen4 x16", or the rate where only that is known.
std::string describe(const PcieLink& link);

// The same, but at the generation that a GPU at rest would rise to.
std::string describe_at_work(PcieLink link);

// "400 Gbit/s" or "down". Empty where it is not known.
std::string describe_port(const PciDevice& nic);

inline constexpr const char* kDriverFaultLine = "driver_fault";

// Whether a summary has this line only where its source states it, so that its absence is no difference.
bool is_optional_line(std::string_view name);

// Adds what follows from the host's devices to its summary.
void summarize_devices(HostTopology& host);

// One host for each different summary, with the names of the others.
Topology kinds_of_host(const Topology& topology);

}  // namespace ringside
