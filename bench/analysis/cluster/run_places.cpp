#include "bench/analysis/cluster/run_places.hpp"

namespace ringside {

RankPlaces places_of_ranks(const RunInfo& run) {
  RankPlaces places;
  for (const HostInfo& host : run.hosts) {
    int local_rank = 0;
    for (const int rank : host.ranks) places[rank] = {host.name, rank, local_rank++};
  }
  for (const GpuInfo& gpu : run.gpus) {
    for (const int rank : gpu.ranks) {
      // The GPUs are those of a resumed run's last job, which may have had other hosts.
      const auto place = places.find(rank);
      if (place != places.end() && (place->second.host == gpu.host || run.resumed_from.empty()))
        place->second.gpu = canonical_bus_id(gpu.pci_bus_id);
    }
  }
  return places;
}

std::map<std::string, const HostTopology*> kinds_by_host(const RunInfo& run) {
  std::map<std::string, const HostTopology*> kinds;
  for (const HostTopology& kind : run.topology) {
    kinds[kind.name] = &kind;
    for (const std::string& name : kind.alike) kinds[name] = &kind;
  }
  return kinds;
}

}  // namespace ringside
