#include "bench/measure/links/link_map.hpp"

#include <algorithm>

#include "bench/analysis/cluster/paths.hpp"

namespace ringside {

LinkMap::LinkMap(const Machine& machine, bool by_host, bool within_hosts) {
  RunInfo run;
  machine.describe(run);
  for (size_t host = 0; host < run.hosts.size(); ++host) {
    const HostInfo& info = run.hosts[host];
    if (within_hosts || pools_.empty()) pools_.emplace_back();
    for (size_t local = 0; local < (by_host ? 1 : info.ranks.size()); ++local) {
      pools_.back().push_back(static_cast<int>(endpoints_.size()));
      endpoints_.push_back({info.name, by_host ? -1 : info.ranks[local]});
      ranks_.push_back(info.ranks[local]);
      places_.push_back({host, local});
    }
  }
}

int LinkMap::rounds() const {
  int most = 0;
  for (const std::vector<int>& pool : pools_)
    most = std::max(most, round_count(static_cast<int>(pool.size())));
  return most;
}

Pairs LinkMap::round(int number) const {
  Pairs pairs;
  for (const std::vector<int>& pool : pools_) {
    for (const auto& [a, b] : pairs_of_round(static_cast<int>(pool.size()), number))
      pairs.emplace_back(pool[a], pool[b]);
  }
  return pairs;
}

std::string LinkMap::path(int a, int b, const Topology& topology, Memory memory) const {
  if (places_[a].host != places_[b].host) return "NET";
  const HostTopology& host = topology[places_[a].host];
  const RankPlace& first = host.ranks[places_[a].local_rank];
  const RankPlace& second = host.ranks[places_[b].local_rank];
  if (memory == Memory::Host) return first.numa == second.numa ? "SHM" : "SYS";
  if (first.gpu == second.gpu) return "LOC";
  const PciDevice* from = find_gpu(host, first.gpu);
  const PciDevice* to = find_gpu(host, second.gpu);
  return from != nullptr && to != nullptr ? path_between(*from, *to) : "unknown";
}

}  // namespace ringside
