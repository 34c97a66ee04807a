// What NVIDIA's driver told one rank, and how the ranks' reports complete their host.
#pragma once

#include <span>

#include "bench/model/topology.hpp"

namespace ringside {

struct DriverReport {
  std::vector<PciDevice> gpus;  // those that the rank may use, named by UUID
  std::string fault;            // wrong on any host
  std::string absence;          // why there are no GPUs; wrong only on a host that has some
};

// Adds names, PCIe links, NVLinks, any GPU that hwloc did not see, and what is wrong with the driver.
void add_driver_reports(HostTopology& host, std::span<const DriverReport> reports);

}  // namespace ringside
