#include "bench/measure/survey.hpp"

#include "bench/analysis/cluster/paths.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/runtime/progress.hpp"
#include "bench/runtime/settings.hpp"
#include "bench/runtime/topology/hwloc_host.hpp"
#include "bench/runtime/topology/nvml.hpp"

namespace ringside {

Topology survey_hosts(const Machine& machine) {
  World& world = machine.world();
  own_progress.enter("mapping the hosts");
  std::string own;
  if (world.rank() == world.host_leader()) {
    HostTopology host = probe_host();
    add_nvml_facts(host);
    summarize_devices(host);
    for (auto& version : host_versions()) host.summary.push_back(std::move(version));
    own = topology_to_json({host});
  }
  const std::vector<std::string> hosts = world.gather(own);
  const std::vector<std::string> cpus = world.gather(own_cpus());
  const std::vector<std::string> gpus = world.gather(
      machine.gpu() == nullptr ? std::string() : canonical_bus_id(machine.gpu()->facts().pci_bus_id.data()));
  Topology topology;
  if (world.rank() != 0) return topology;
  RunInfo run;
  machine.describe(run);
  for (const HostInfo& info : run.hosts) {
    HostTopology& host = topology.emplace_back(topology_from_json(hosts[info.ranks[0]], info.name).at(0));
    host.name = info.name;
    for (const int rank : info.ranks)
      host.ranks.push_back({rank, cpus[rank], numa_nodes_of(cpus[rank], host), gpus[rank]});
  }
  return topology;
}

}  // namespace ringside
