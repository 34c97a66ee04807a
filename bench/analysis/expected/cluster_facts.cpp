#include "bench/analysis/expected/cluster_facts.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "bench/analysis/cluster/paths.hpp"
#include "bench/analysis/cluster/run_facts.hpp"

namespace ringside {
namespace {

void find_gpu_model(ClusterFacts& facts, const RunInfo& run, const Criteria& criteria) {
  const Hardware& hardware = criteria.hardware;
  std::set<std::string> names;
  for (const GpuInfo& gpu : run.gpus) names.insert(gpu.name);
  if (names.size() == 1) facts.device_name = *names.begin();
  facts.gpu = model_of_device(hardware, facts.device_name);
  if (criteria.spec.gpu) {
    const std::vector<const GpuModel*> bought = models_named(hardware, *criteria.spec.gpu);
    if (!bought.empty() && std::ranges::count(bought, facts.gpu) == 0) facts.gpu = bought[0];
  }
  if (facts.gpu == nullptr) return;
  facts.pcie_generation = facts.gpu->pcie_generation;
  facts.gpus_per_host = facts.gpu->gpus_per_host;
  const auto link = std::ranges::find(hardware.links, facts.gpu->link, &LinkKind::name);
  if (link != hardware.links.end()) facts.link = &*link;
}

// Hosts also have NICs for storage. Those that count are the fastest of the RDMA NICs nearest to the GPUs.
void add_probed_nics(ClusterFacts& facts, HostTopology host) {
  const std::vector<std::string> rdma = rdma_nics(host);
  std::erase_if(host.nics, [&](const PciDevice& nic) { return std::ranges::count(rdma, nic.name) == 0; });
  std::map<double, std::set<std::string>> by_rate;
  for (const PciDevice& gpu : host.gpus) {
    for (const PciDevice* nic : nearest_nics(host, gpu)) by_rate[nic->speed_gbit_s].insert(nic->name);
  }
  if (by_rate.empty() || by_rate.rbegin()->first == 0) return;
  facts.nic_gbit_s = by_rate.rbegin()->first;
  facts.nics = static_cast<int>(by_rate.rbegin()->second.size());
}

void add_probed_links(ClusterFacts& facts, const HostTopology& host) {
  if (host.gpus.empty()) return;
  const PciDevice& gpu = host.gpus[0];
  facts.gpus_per_host = std::max(static_cast<int>(host.gpus.size()), host.partial ? facts.gpus_per_host : 0);
  facts.wiring_known = knows_peers(gpu) && link_count(gpu) > 0;
  if (facts.wiring_known && links_to(gpu, kLinkSwitch) == 0)
    facts.links_to_each_peer = link_count(gpu) / static_cast<int>(gpu.links.size());
  // A card may sit in an older host.
  if (facts.link == nullptr && gpu.pcie.max_generation > 0)
    facts.pcie_generation = std::min(facts.pcie_generation, gpu.pcie.max_generation);
}

// People shorten a log's list of ranks. Where it reaches a second host, the first host's count stands for
// all.
std::vector<int> hosts_of_ranks(const RunInfo& run, const Spec& spec) {
  std::vector<int> hosts(std::max(run.ranks, 0), -1);
  for (size_t host = 0; host < run.hosts.size(); ++host) {
    for (const int rank : run.hosts[host].ranks) {
      if (rank >= 0 && rank < run.ranks) hosts[rank] = static_cast<int>(host);
    }
  }
  if (std::ranges::count(hosts, -1) == 0) return hosts;
  const auto second = std::ranges::find_if(hosts, [](int host) { return host != 0; });
  const int each = *second == 1 ? static_cast<int>(second - hosts.begin()) : spec.gpus_per_host.value_or(0);
  if (each == 0 || run.ranks % each != 0) return {};
  for (int rank = 0; rank < run.ranks; ++rank) hosts[rank] = rank / each;
  return hosts;
}

}  // namespace

ClusterFacts facts_of(const RunInfo& run, const Criteria& criteria) {
  const Spec& spec = criteria.spec;
  ClusterFacts facts{.shares = criteria.hardware.shares, .shared_gpu = run.shared_gpu};
  find_gpu_model(facts, run, criteria);
  const auto commonest =
      std::ranges::max_element(run.topology, {}, [](const HostTopology& kind) { return kind.alike.size(); });
  if (commonest != run.topology.end()) {
    add_probed_links(facts, *commonest);
    add_probed_nics(facts, *commonest);
  }
  facts.gpus_per_host = spec.gpus_per_host.value_or(facts.gpus_per_host);
  facts.wiring_known |= spec.gpus_per_host > 4;
  facts.gpus_per_nvlink_domain = turns_off_rack_links(run) ? 1 : spec.gpus_per_nvlink_domain.value_or(0);
  facts.nics = spec.nics_per_host.value_or(facts.nics);
  facts.nic_gbit_s = spec.nic_gbit_s.value_or(facts.nic_gbit_s);
  facts.nic_rate_is_from_spec = spec.nic_gbit_s.has_value();
  facts.host_of_rank = hosts_of_ranks(run, spec);
  return facts;
}

Spread spread_of(const ClusterFacts& facts, const Grouping& grouping) {
  const std::vector<int>& hosts = facts.host_of_rank;
  std::map<int, int> busy;
  std::map<int, int> members;
  for (int rank = 0; rank < std::ssize(hosts); ++rank) {
    const int local_rank = busy[hosts[rank]]++;
    if (grouping.group_of(rank, hosts[rank], local_rank) == grouping.group_of(0, hosts[0], 0))
      ++members[hosts[rank]];
  }
  Spread spread{.hosts = static_cast<int>(members.size()), .per_host = members[hosts[0]]};
  for (const auto& [host, count] : members) {
    spread.ranks += count;
    spread.per_host = std::min(spread.per_host, count);
    spread.busy_per_host = std::max(spread.busy_per_host, busy[host]);
  }
  spread.even = spread.ranks == spread.hosts * spread.per_host;
  return spread;
}

}  // namespace ringside
