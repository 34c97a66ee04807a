// What NVIDIA's management library knows of a host's GPUs. It is loaded at run time.
#pragma once

#include "bench/model/topology.hpp"

namespace ringside {

// Adds names, PCIe links and NVLinks, and any GPU that hwloc did not see. Does nothing without a driver.
void add_nvml_facts(HostTopology& host);

}  // namespace ringside
