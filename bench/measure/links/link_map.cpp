#include "bench/measure/links/link_map.hpp"

#include <algorithm>

#include "bench/analysis/cluster/paths.hpp"
#include "bench/analysis/cluster/run_facts.hpp"

namespace ringside {
namespace {

// The fastest of the NICs on the rank's NUMA nodes, or of all where those have none.
std::vector<const PciDevice*> nics_near_cpus(const HostTopology& host, const RankPlace& place) {
  const auto merit = [&](const PciDevice& nic) {
    return std::pair(std::ranges::count(place.numa, nic.numa) > 0, nic.speed_gbit_s);
  };
  std::vector<const PciDevice*> nearest;
  for (const PciDevice& nic : host.nics) {
    if (!nearest.empty() && merit(nic) > merit(*nearest[0])) nearest.clear();
    if (nearest.empty() || merit(nic) == merit(*nearest[0])) nearest.push_back(&nic);
  }
  return nearest;
}

}  // namespace

LinkMap::LinkMap(const RunInfo& run, Pairing pairing, Memory memory, Schedule schedule)
    : memory_(memory), schedule_(schedule) {
  // A rank that is alone on its host is named by the host.
  const bool by_host = pairing == Pairing::Rails && std::ssize(run.hosts) == run.ranks;
  for (auto& [rank, end] : places_of_ranks(run)) {
    if (by_host) end.rank = -1;
    if (memory == Memory::Host) end.gpu.clear();
    endpoints_.push_back(std::move(end));
  }
  hosts_.resize(endpoints_.size());
  for (size_t host = 0; host < run.hosts.size(); ++host) {
    const std::vector<int>& ranks = run.hosts[host].ranks;
    for (size_t local = 0; local < ranks.size(); ++local) {
      const size_t pool = pairing == Pairing::Rails ? local : pairing == Pairing::WithinHosts ? host : 0;
      pools_.resize(std::max(pools_.size(), pool + 1));
      pools_[pool].push_back(ranks[local]);
      hosts_[ranks[local]] = host;
    }
  }
}

int LinkMap::rounds() const {
  int most = 0;
  for (const std::vector<int>& pool : pools_)
    most = std::max(most, round_count(schedule_, static_cast<int>(pool.size())));
  return most;
}

// A smaller pool spreads its rounds evenly over the largest's, so that a sample of rounds has its share.
PairList LinkMap::round(int number) const {
  const int64_t all_rounds = rounds();
  PairList pairs;
  for (const std::vector<int>& pool : pools_) {
    const auto players = static_cast<int>(pool.size());
    const int64_t own_rounds = round_count(schedule_, players);
    const int64_t own = (number * own_rounds + all_rounds - 1) / all_rounds;
    if (own == own_rounds || own * all_rounds / own_rounds != number) continue;
    for (const auto& [a, b] : pairs_of_round(schedule_, players, static_cast<int>(own)))
      pairs.emplace_back(std::minmax(pool[a], pool[b]));
  }
  return pairs;
}

const RankPlace& LinkMap::place(int end, const Topology& topology) const {
  return topology[hosts_[end]].ranks[endpoints_[end].local_rank];
}

std::string LinkMap::path(int from, int to, const Route& route, const Topology& topology) const {
  if (hosts_[from] != hosts_[to]) return route.multi_node_nvlink ? kMultiNodeNvlink : kNetworkPath;
  const RankPlace& first = place(from, topology);
  const RankPlace& second = place(to, topology);
  if (memory_ == Memory::Host) return first.numa == second.numa ? "SHM" : "SYS";
  if (first.gpu == second.gpu) return "LOC";
  const PciDevice* sender = find_gpu(topology[hosts_[from]], first.gpu);
  const PciDevice* receiver = find_gpu(topology[hosts_[from]], second.gpu);
  return sender != nullptr && receiver != nullptr ? path_between(*sender, *receiver) : "unknown";
}

Nic LinkMap::nic(int end, const Route& route, const Topology& topology) const {
  if (!route.nics.empty()) return {route.nics, NicSource::NcclLog};
  const HostTopology& host = topology[hosts_[end]];
  std::vector<const PciDevice*> nearest;
  if (memory_ == Memory::Host) {
    nearest = nics_near_cpus(host, place(end, topology));
  } else if (const PciDevice* gpu = find_gpu(host, place(end, topology).gpu)) {
    nearest = nearest_nics(host, *gpu);
  }
  Nic nic{.source = nearest.empty() ? NicSource::Unknown : NicSource::Nearest};
  for (const PciDevice* each : nearest) nic.names += (nic.names.empty() ? "" : " ") + each->name;
  return nic;
}

}  // namespace ringside
