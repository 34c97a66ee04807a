// What pair results show beyond their figures: the routes that they took, and what no pair covers.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/analysis/cluster/run_facts.hpp"
#include "bench/analysis/expected/judge_cases.hpp"
#include "bench/analysis/statistics.hpp"
#include "bench/ops/backend_table.hpp"

namespace ringside {
namespace {

// The endpoints of one host that are in some pair. It points into the results.
struct MeasuredHost {
  std::vector<const Endpoint*> ends;
  std::set<std::string> networks;
  std::set<std::string> logged_nics;  // those that NCCL's log names
  size_t ends_with_logged_nic = 0;
};

using MeasuredHosts = std::map<std::string, MeasuredHost>;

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

// Pairs are counted between hosts, or between ranks where there is one host.
void note_pairs(Diagnosis& diagnosis, const PairResults& results, const MeasuredHosts& hosts,
                bool hosts_are_judged) {
  std::vector<int> unit_of(results.endpoints.size());
  int units = 0;
  for (const auto& [name, host] : hosts) {
    for (const Endpoint* end : host.ends)
      unit_of[end - results.endpoints.data()] = hosts.size() > 1 ? units : units++;
    if (hosts.size() > 1) ++units;
  }
  PairList pairs;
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
  if (hosts.size() > 1 && !any_within_host && !hosts_are_judged) {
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

// Lists the hosts, ranks, GPUs and NICs that were not measured. A whole host among them casts doubt.
// `run` is empty for a table alone.
void note_coverage(Diagnosis& diagnosis, const PairResults& results, const MeasuredHosts& hosts,
                   const RunInfo& run) {
  note_hosts(diagnosis, hosts, run);
  const auto is_whole_host = [](const Endpoint& end) { return end.rank < 0 && end.local_rank < 0; };
  if (results.rechecks && std::ranges::any_of(results.endpoints, is_whole_host))
    diagnosis.not_judged.emplace_back("only each host's first rank was measured; run 'ringside links' again");
  if (std::ranges::count(results.tests, fmt::format("path={}", kMultiNodeNvlink)) > 0) {
    diagnosis.not_judged.emplace_back(
        "pairs within an NVLink rack did not use their NICs; NCCL_MNNVL_ENABLE=0 sends them over the "
        "network");
  }
  if (run.shared_gpu) diagnosis.not_judged.emplace_back(kSharedGpuGap);
}

bool is_under_load(const RunInfo& run) { return field_text(run.links, "all_at_once") == "true"; }

// Under load no pair is measured again, and latencies would only repeat those of the pairs at rest.
PairResults without_rechecks(PairResults results) {
  results.rechecks = false;
  for (PairResult& row : results.rows) row.latency_us = 0;
  return results;
}

Expected expect_links(const RunInfo& run, const Criteria& criteria) {
  constexpr int64_t kLeastBytes = 16 << 20;
  constexpr double kLeastSendingUs = 1000;
  const ClusterFacts facts = facts_of(run, criteria);
  if (run.links.empty() || facts.host_of_rank.empty())
    return no_expectation("the run does not say what it sent");
  const bool nccl = field_text(run.links, "backend") == name_of(BackendKind::Nccl);
  Expected expected = expect_transfer(facts, nccl ? BackendKind::Nccl : BackendKind::Mpi, is_under_load(run));
  const int64_t bytes = whole_field(run.links, "size_bytes");
  if (expected.value > 0 && bytes < kLeastBytes && field_text(run.links, "fitted") != "true" &&
      static_cast<double>(bytes) / expected.value / 1000 < kLeastSendingUs)
    return no_expectation(kTooSmall);
  if (is_under_load(run)) {
    for (Expected::Fault& fault : expected.faults) fault.as_if += ", or the switches are oversubscribed";
  }
  if (!nccl && field_text(run.links, "memory") == "device") expected.excuse = "MPI may stage device memory";
  return expected;
}

// The typical pair stands for the network as a whole. It is false where none had an expected figure.
bool judge_typical_pairs(Diagnosis& diagnosis, const Expected& over_network, bool under_load) {
  bool judged = false;
  for (TestVerdict& test : diagnosis.tests) {
    if (test.of_latency || test.typical == 0 || test.unit != "GB/s") continue;
    const bool crosses = test.test == kNetworkTest;
    const Figure figure{
        .what = fmt::format("the typical pair{}, {}", under_load ? " under load" : "", test.test),
        .unit = test.unit,
        .measured = std::max(test.typical, test.middle),
        .slowest = test.slowest};
    judged |=
        judge_figure(figure, crosses ? over_network : no_expectation("there is no model for such a pair"),
                     "network", diagnosis);
    if (!diagnosis.figures.back().falls_short || test.verdict != Verdict::Healthy) continue;
    test.verdict =
        diagnosis.figures.back().why_not_judged.empty() ? Verdict::Suspects : Verdict::Inconclusive;
    test.reason = "the pairs agree, but fall short of the expected figure";
  }
  if (judged) return true;
  diagnosis.not_judged.push_back(
      fmt::format("pairs are compared only with each other, so an evenly slow cluster would pass; check the "
                  "typical figure{}",
                  over_network.lacks_nics ? ", or state the NICs in a spec" : ""));
  return false;
}

}  // namespace

Diagnosis diagnose_links(const PairResults& results, const Report* report, const Criteria& criteria,
                         bool hosts_are_judged) {
  const RunInfo unknown_run;
  const RunInfo& run = report == nullptr ? unknown_run : report->run;
  Threshold threshold = criteria.threshold;
  if (is_under_load(run))
    threshold.share = threshold.steady_share = std::max(threshold.share, kLeastLossUnderLoad);
  const MeasuredHosts hosts = measured_hosts(results);
  Diagnosis routes;
  find_sockets(routes, hosts, run);
  find_missing_nics(routes, hosts);
  if (!is_under_load(run)) {
    note_coverage(routes, results, hosts, run);
    note_pairs(routes, results, hosts, hosts_are_judged);
  }
  if (report != nullptr) note_status(routes, *report);
  conclude(routes, hosts.size());

  const Expected expected = expect_links(run, criteria);
  const double sound_gb_s = expected.value > 0 ? expected.least_share * expected.value : INFINITY;
  Diagnosis diagnosis = is_under_load(run) ? diagnose_pairs(without_rechecks(results), threshold, sound_gb_s)
                                           : diagnose_pairs(results, threshold, sound_gb_s);
  const bool judged = judge_typical_pairs(diagnosis, expected, is_under_load(run));
  if (!judged && criteria.spec.nic_gbit_s && hosts.size() > 1) {
    diagnosis.not_judged.push_back(fmt::format("no pair was judged against the spec's NICs{}{}",
                                               expected.why_none.empty() ? "" : ": ", expected.why_none));
    cast_doubt(diagnosis);
  }
  add_part(diagnosis, std::move(routes));
  return diagnosis;
}

}  // namespace ringside
