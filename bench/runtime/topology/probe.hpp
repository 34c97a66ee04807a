// A host's devices, from hwloc and from NVIDIA's driver.
#pragma once

#include <span>

#include "bench/model/topology.hpp"
#include "bench/runtime/nvml_library.hpp"

namespace ringside {

// This host, with what Linux knows of its PCIe links and ports.
HostTopology probe_host();

// From the output of `lstopo --of xml`. Throws InputError that names `source`.
HostTopology parse_hwloc_topology(const std::string& text, const std::string& source);

// The CPUs that this process may run on, as "0-7,64-71".
std::string own_cpus();

// Binds this process's threads to the CPUs nearest to a GPU, as far as the job's cgroup allows. Where it
// allows none of them, or Linux does not say which they are, nothing changes. `root` holds /sys.
void move_near_gpu(const std::string& bus_id, const std::string& root = "");

std::vector<int> numa_nodes_of(const std::string& cpus, const HostTopology& host);

struct DriverReport {
  std::vector<PciDevice> gpus;  // those that the rank may use, named by UUID
  std::string fault;            // wrong on any host
  std::string absence;          // why there are no GPUs; wrong only on a host that has some
};

class DriverView {
 public:
  DriverView();  // only lists the GPUs

  // The same on ranks that see the same GPUs and faults, so that one of them can report for all.
  [[nodiscard]] size_t fingerprint() const;

  [[nodiscard]] DriverReport report() const;

 private:
  void list_gpu(unsigned index);

  Nvml nvml_;
  DriverReport listed_;
  std::vector<Nvml::Handle> handles_;  // one for each listed GPU
};

// Adds names, PCIe links, NVLinks, any GPU that hwloc did not see, and what is wrong with the driver.
void add_driver_reports(HostTopology& host, std::span<const DriverReport> reports);

}  // namespace ringside
