#include "bench/analysis/cluster/coverage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/analysis/cluster/rounds.hpp"
#include "bench/analysis/cluster/run_places.hpp"
#include "bench/analysis/cluster/sockets.hpp"
#include "bench/analysis/cluster/verdict.hpp"

namespace ringside {
namespace {

// Pairs are counted between hosts, or between ranks where there is one host.
void note_pairs(Diagnosis& diagnosis, const PairResults& results, const MeasuredHosts& hosts) {
  std::vector<int> unit_of(results.endpoints.size());
  int units = 0;
  for (const auto& [name, host] : hosts) {
    for (const Endpoint* end : host.ends)
      unit_of[end - results.endpoints.data()] = hosts.size() > 1 ? units : units++;
    if (hosts.size() > 1) ++units;
  }
  Pairs pairs;
  bool any_within_host = false;
  for (const PairResult& row : results.rows) {
    if (unit_of[row.from] == unit_of[row.to]) {
      any_within_host = true;
    } else {
      pairs.emplace_back(std::minmax(unit_of[row.from], unit_of[row.to]));
    }
  }
  std::ranges::sort(pairs);
  const int64_t measured = std::unique(pairs.begin(), pairs.end()) - pairs.begin();
  if (const int64_t possible = int64_t{units} * (units - 1) / 2; measured < possible) {
    diagnosis.not_judged.push_back(fmt::format("{} of the {} pairs of {} were not measured",
                                               possible - measured, possible,
                                               hosts.size() > 1 ? "hosts" : "ranks"));
  }
  if (hosts.size() > 1 && !any_within_host) {
    diagnosis.not_judged.emplace_back(
        "the links within each host were not measured; 'links --backend peer' or '--between ranks' does "
        "that");
  }
}

// An endpoint with no rank is its host's first rank.
std::vector<std::string> unpaired_local_ranks(const HostInfo& info, const MeasuredHost& host) {
  std::set<int> paired;
  for (const Endpoint* end : host.ends) paired.insert(end->rank < 0 ? info.ranks.front() : end->rank);
  std::vector<std::string> unpaired;
  for (size_t local_rank = 0; local_rank < info.ranks.size(); ++local_rank) {
    if (!paired.contains(info.ranks[local_rank])) unpaired.push_back(std::to_string(local_rank));
  }
  return unpaired;
}

// Empty where every NIC was measured. A host's RDMA NICs are the ones that matter, where it has any.
std::string unmeasured_nics(const HostTopology& kind, const MeasuredHost& host) {
  std::vector<std::string> nics = rdma_nics(kind);
  if (nics.empty()) std::ranges::transform(kind.nics, std::back_inserter(nics), &PciDevice::name);
  const size_t present = nics.size();
  if (host.logged_nics.empty())
    return present > 1 ? fmt::format("it is not known which of the {} NICs carried any pair", present) : "";

  // A plugin's log numbers its NICs, and hosts of one kind may name theirs differently.
  const size_t named =
      std::erase_if(nics, [&](const std::string& nic) { return host.logged_nics.contains(nic); });
  if (named == host.logged_nics.size() || host.networks.contains(kSocketNetwork))
    return nics.empty() ? "" : fmt::format("no pair used the NICs {}", some_of(nics));
  if (host.logged_nics.size() >= present) return {};
  return fmt::format("only {} of the {} NICs were measured", host.logged_nics.size(), present);
}

// A sentence for each gap on one host.
std::vector<std::string> gaps_on(const HostInfo& info, const MeasuredHost& host, const HostTopology* kind,
                                 bool spans_hosts) {
  std::vector<std::string> gaps;
  if (const auto unpaired = unpaired_local_ranks(info, host); !unpaired.empty())
    gaps.push_back(fmt::format("local ranks {} are in no pair", some_of(unpaired)));
  if (kind == nullptr) return gaps;
  std::set<std::string> gpus;
  for (const Endpoint* end : host.ends) gpus.insert(end->gpu);
  gpus.erase("");
  if (gpus.size() < kind->gpus.size() && host.ends.front()->local_rank >= 0) {
    gaps.push_back(
        fmt::format("only {} of the {} GPUs were measured, which takes a rank for each and device memory",
                    gpus.size(), kind->gpus.size()));
  }
  if (std::string nics = spans_hosts ? unmeasured_nics(*kind, host) : ""; !nics.empty())
    gaps.push_back(std::move(nics));
  return gaps;
}

void note_hosts(Diagnosis& diagnosis, const MeasuredHosts& hosts, const RunInfo& run) {
  const auto kinds = kinds_by_host(run);
  std::map<std::string, std::vector<std::string>> hosts_by_gap;
  for (const HostInfo& info : run.hosts) {
    const auto host = hosts.find(info.name);
    if (host == hosts.end() || info.ranks.empty()) {
      hosts_by_gap["no rank is in any pair"].push_back(info.name);
      cast_doubt(diagnosis);
      continue;
    }
    const auto kind = kinds.find(info.name);
    for (const std::string& gap :
         gaps_on(info, host->second, kind == kinds.end() ? nullptr : kind->second, hosts.size() > 1))
      hosts_by_gap[gap].push_back(info.name);
  }
  for (const auto& [gap, names] : hosts_by_gap) {
    const bool everywhere = names.size() == run.hosts.size() && names.size() > 1;
    diagnosis.not_judged.push_back(fmt::format("on {}, {}", everywhere ? "every host" : some_of(names), gap));
  }
}

}  // namespace

MeasuredHosts measured_hosts(const PairResults& results) {
  std::vector<bool> paired(results.endpoints.size());
  for (const PairResult& row : results.rows) paired[row.from] = paired[row.to] = true;
  MeasuredHosts hosts;
  for (size_t place = 0; place < paired.size(); ++place) {
    if (!paired[place]) continue;
    const Endpoint& end = results.endpoints[place];
    MeasuredHost& host = hosts[end.host];
    host.ends.push_back(&end);
    if (!end.network.empty()) host.networks.insert(end.network);
    if (end.nic.source != NicSource::NcclLog) continue;
    ++host.ends_with_logged_nic;
    for (const std::string_view name : split(end.nic.names, ' ')) host.logged_nics.emplace(name);
  }
  return hosts;
}

void note_coverage(Diagnosis& diagnosis, const PairResults& results, const MeasuredHosts& hosts,
                   const RunInfo& run) {
  note_hosts(diagnosis, hosts, run);
  note_pairs(diagnosis, results, hosts);
  const auto is_whole_host = [](const Endpoint& end) { return end.rank < 0 && end.local_rank < 0; };
  if (results.rechecks && std::ranges::any_of(results.endpoints, is_whole_host))
    diagnosis.not_judged.emplace_back("only each host's first rank was measured; run 'ringside links' again");
  if (std::ranges::count(results.tests, fmt::format("path={}", kMultiNodeNvlink)) > 0) {
    diagnosis.not_judged.emplace_back(
        "pairs within an NVLink rack did not use their NICs; NCCL_MNNVL_ENABLE=0 sends them over the "
        "network");
  }
  if (run.shared_gpu) diagnosis.not_judged.emplace_back(kSharedGpuGap);
  diagnosis.not_judged.emplace_back(
      "pairs are compared only with each other, so an evenly slow cluster would pass; check the typical "
      "figure");
}

}  // namespace ringside
