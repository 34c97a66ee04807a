#include "bench/measure/runner.hpp"

#include <algorithm>
#include <map>

#include "bench/analysis/cluster/paths.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/runtime/progress.hpp"
#include "bench/runtime/settings.hpp"
#include "bench/runtime/topology/probe.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

struct Viewpoint {
  int host = 0;  // its lowest rank
  size_t gpus = 0;

  bool operator==(const Viewpoint&) const = default;
};

// Every rank's report, on rank 0. A launcher may show each rank only its own GPU, so all ask the driver. Of
// the ranks of a host that see the same GPUs, all but the first send an empty report.
std::vector<DriverReport> gather_driver_reports(World& world) {
  const DriverView view;
  const Viewpoint own{world.host_leader(), view.fingerprint()};
  const std::vector<Viewpoint> all = world.all_gather(own);
  const bool first = std::ranges::find(all, own) - all.begin() == world.rank();
  const DriverReport report = first ? view.report() : DriverReport();
  const auto gpus = world.gather(first ? topology_to_json({{.gpus = report.gpus}}) : std::string());
  const auto faults = world.gather(report.fault);
  const auto absences = world.gather(report.absence);
  std::vector<DriverReport> reports(gpus.size());
  for (size_t rank = 0; rank < reports.size(); ++rank) {
    if (gpus[rank].empty()) continue;
    reports[rank] = {topology_from_json(gpus[rank], "a rank's GPUs").at(0).gpus, faults[rank],
                     absences[rank]};
  }
  return reports;
}

std::string own_host_as_json() {
  HostTopology host = probe_host();
  host.name = own_host_name();
  for (auto& version : host_versions()) host.summary.push_back(std::move(version));
  return topology_to_json({host});
}

}  // namespace

Topology survey_hosts(const Machine& machine) {
  World& world = machine.world();
  const Gpu* gpu = machine.gpu();
  const std::string own_gpu = gpu == nullptr ? "" : canonical_bus_id(gpu->facts().pci_bus_id.data());
  own_progress.enter("mapping the hosts");
  const auto hosts = world.gather(world.rank() == world.host_leader() ? own_host_as_json() : std::string());
  const std::vector<std::string> cpus = world.gather(own_cpus());
  const std::vector<std::string> gpus = world.gather(own_gpu);
  const std::vector<DriverReport> reports = gather_driver_reports(world);
  if (world.rank() != 0) return {};
  std::map<int, std::vector<int>> ranks_by_leader;
  for (int rank = 0; rank < world.size(); ++rank) ranks_by_leader[machine.seats()[rank].host].push_back(rank);
  Topology topology;
  for (const auto& [leader, ranks] : ranks_by_leader) {
    HostTopology& host = topology.emplace_back(topology_from_json(hosts[leader], "a rank's host").at(0));
    std::vector<DriverReport> its_reports;
    for (const int rank : ranks) {
      host.ranks.push_back({rank, cpus[rank], numa_nodes_of(cpus[rank], host), gpus[rank]});
      its_reports.push_back(reports[rank]);
    }
    add_driver_reports(host, its_reports);
    summarize_devices(host);
  }
  return topology;
}

}  // namespace ringside
