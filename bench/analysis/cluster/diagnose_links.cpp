#include "bench/analysis/cluster/diagnose_links.hpp"

#include <fmt/core.h>

#include <cmath>

#include "bench/analysis/cluster/coverage.hpp"
#include "bench/analysis/cluster/run_places.hpp"
#include "bench/analysis/cluster/sockets.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

// Where all hosts are on sockets, leaving some out does not help.
void find_sockets(Diagnosis& diagnosis, const MeasuredHosts& hosts, const RunInfo& run) {
  if (asks_for_sockets(run)) return;
  const auto kinds = kinds_by_host(run);
  std::vector<Suspect> found;
  bool any_off_sockets = false;
  for (const auto& [name, host] : hosts) {
    any_off_sockets |= !host.networks.empty() && !host.networks.contains(kSocketNetwork);
    if (!host.networks.contains(kSocketNetwork)) continue;
    const auto kind = kinds.find(name);
    if (kind == kinds.end()) {
      diagnosis.not_judged.emplace_back(kUnknownNicsGap);
    } else if (const auto evidence = idle_rdma_nics(*kind->second)) {
      found.push_back({SuspectKind::Host, {{name}}, "", 1, {*evidence}});
    }
  }
  for (const Suspect& suspect : found)
    diagnosis.suspects.push_back(any_off_sockets ? suspect : cluster_suspect("sockets", suspect.evidence));
}

// Where a NIC is down, NCCL sends its rank through another. Each pair is then fast, but two rails share a
// NIC.
void find_missing_nics(Diagnosis& diagnosis, const MeasuredHosts& hosts) {
  const auto counts = [](const MeasuredHost& host) {
    return host.ends_with_logged_nic == host.ends.size() && !host.networks.contains(kSocketNetwork);
  };
  std::map<size_t, std::vector<double>> nics_by_ranks;
  for (const auto& [name, host] : hosts) {
    if (counts(host)) nics_by_ranks[host.ends.size()].push_back(static_cast<double>(host.logged_nics.size()));
  }
  std::map<size_t, double> usual;
  for (const auto& [ranks, nics] : nics_by_ranks) usual[ranks] = std::ceil(median(nics));
  for (const auto& [name, host] : hosts) {
    if (!counts(host) || static_cast<double>(host.logged_nics.size()) >= usual[host.ends.size()]) continue;
    std::vector<std::string> routes;
    for (const Endpoint* end : host.ends)
      routes.push_back(fmt::format("local rank {} on {}", end->local_rank, end->nic.names));
    const std::string text = fmt::format("NCCL used {} of its NICs, against a usual {:.0f}: {}",
                                         host.logged_nics.size(), usual[host.ends.size()], some_of(routes));
    diagnosis.suspects.push_back({SuspectKind::Host, {{name}}, "", 1, {text}});
  }
}

}  // namespace

Diagnosis diagnose_links(const PairResults& results, const Report* report, double slow_share) {
  const RunInfo unknown_run;
  const RunInfo& run = report == nullptr ? unknown_run : report->run;
  const MeasuredHosts hosts = measured_hosts(results);
  Diagnosis routes;
  find_sockets(routes, hosts, run);
  find_missing_nics(routes, hosts);
  note_coverage(routes, results, hosts, run);
  if (report != nullptr) note_status(routes, *report);
  conclude(routes, hosts.size());

  Diagnosis diagnosis = diagnose_pairs(results, slow_share);
  add_part(diagnosis, std::move(routes));
  return diagnosis;
}

}  // namespace ringside
