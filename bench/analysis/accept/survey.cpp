// The survey against the spec. accept.hpp declares the functions.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "bench/analysis/accept/accept.hpp"
#include "bench/analysis/cluster/paths.hpp"
#include "bench/analysis/cluster/run_facts.hpp"
#include "bench/analysis/cluster/topology_checks.hpp"
#include "bench/analysis/cluster/verdict.hpp"
#include "bench/analysis/expected/judge_cases.hpp"

namespace ringside {
namespace {

// A finding's subject is a list of hosts, or empty. What most hosts have is no reason to leave any out.
void accuse(const Findings& findings, const std::string& title, size_t all_hosts, Diagnosis& diagnosis) {
  std::map<std::string, std::set<std::string>> hosts_by_message;
  for (const Finding& finding : findings) {
    std::set<std::string>& hosts = hosts_by_message[finding.message];
    for (const std::string_view host : split(finding.subject, ',')) hosts.emplace(host);
    hosts.erase("");
  }
  for (const auto& [message, hosts] : hosts_by_message) {
    if (hosts.empty() || 2 * hosts.size() > all_hosts) {
      diagnosis.suspects.push_back(
          cluster_suspect(title, {Finding{some_of({hosts.begin(), hosts.end()}), message}.text()}));
      continue;
    }
    for (const std::string& host : hosts)
      diagnosis.suspects.push_back({SuspectKind::Host, {{host}}, "", 1, {message}});
  }
}

// Adds the findings that only the job could make, and that the stored topology does not give again.
Findings with_stored(Findings findings, const Survey& survey) {
  const std::vector<std::string> texts = texts_of(topology_findings(survey.topology));
  const std::set<std::string> known(texts.begin(), texts.end());
  for (const std::string& stored : survey.stored_findings) {
    if (!known.contains(stored)) findings.push_back({.message = stored});
  }
  return findings;
}

// Where the ranks run is a matter of the launch, and no fault of a host. Returns the hosts without it.
Topology set_aside_placement(Topology topology, Diagnosis& diagnosis) {
  Findings far;
  for (HostTopology& host : topology) {
    for (const std::string& sentence : far_ranks(host)) far.push_back({host.name, sentence});
    for (RankPlace& place : host.ranks) place.numa.clear();
  }
  if (far.empty()) return topology;
  diagnosis.not_judged.push_back(fmt::format(
      "{} may be slow only because the job has no CPUs near their GPUs; give it whole hosts. The first is {}",
      counted(far.size(), "rank"), far.front().text()));
  cast_doubt(diagnosis);
  return topology;
}

// A port whose rate is not stated gets the benefit of the doubt, since later stages measure it.
int working_nics(const HostTopology& host, double least_gbit_s) {
  const std::vector<std::string> rdma = rdma_nics(host);
  return static_cast<int>(std::ranges::count_if(host.nics, [&](const PciDevice& nic) {
    return std::ranges::count(rdma, nic.name) > 0 && nic.port_up != false &&
           (nic.speed_gbit_s == 0 || nic.speed_gbit_s >= 0.95 * least_gbit_s);
  }));
}

// "8 x 200 Gbit/s, 1 x down"
std::string ports_of(const HostTopology& host) {
  const std::vector<std::string> rdma = rdma_nics(host);
  std::map<std::string, int> counts;
  for (const PciDevice& nic : host.nics) {
    if (std::ranges::count(rdma, nic.name) > 0) ++counts[describe_port(nic)];
  }
  std::vector<std::string> texts;
  for (const auto& [port, count] : counts)
    texts.push_back(fmt::format("{} x {}", count, port.empty() ? "unknown" : port));
  return texts.empty() ? "none" : some_of(texts);
}

void check_nics(const Topology& topology, const Spec& spec, Findings& findings, Diagnosis& diagnosis) {
  if (!spec.nics_per_host && !spec.nic_gbit_s) return;
  if (std::ranges::all_of(topology, [](const HostTopology& host) { return rdma_nics(host).empty(); })) {
    diagnosis.not_judged.emplace_back(
        "the NICs were not counted, since no host lists one that does RDMA; only their measured rates are "
        "judged");
    return;
  }
  const int bought = spec.nics_per_host.value_or(1);
  const std::string rate = spec.nic_gbit_s ? fmt::format(" of {:g} Gbit/s", *spec.nic_gbit_s) : "";
  for (const HostTopology& host : topology) {
    if (const int found = working_nics(host, spec.nic_gbit_s.value_or(0)); found < bought)
      findings.push_back(
          {host.name, fmt::format("the spec says {}{}, and the host has {} such (its RDMA ports: {})",
                                  counted(bought, "NIC"), rate, found, ports_of(host))});
  }
}

// A GPU that has no rank is not measured. A container may hide devices from the survey, but not from the
// ranks.
void check_gpus(const Topology& topology, const Acceptance& acceptance, const Spec& spec, Findings& findings,
                Diagnosis& diagnosis) {
  std::map<std::string, int> in_use;
  for (const GpuInfo& gpu : acceptance.run.gpus) ++in_use[gpu.host];
  const int bought = spec.gpus_per_host.value_or(spec.gpu ? 1 : 0);
  std::vector<std::string> partly_used;
  for (const HostTopology& host : topology) {
    const int found = std::max(static_cast<int>(host.gpus.size()), in_use[host.name]);
    if (found < bought && !host.partial) {
      findings.push_back(
          {host.name,
           spec.gpus_per_host
               ? fmt::format("the spec says {}, and the host has {}", counted(bought, "GPU"), found)
               : fmt::format("the spec says {}, and the host has no GPU", spec.gpu.value_or(""))});
    } else if (!acceptance.run.shared_gpu && in_use[host.name] < std::max(found, bought)) {
      partly_used.push_back(host.name);
    }
  }
  if (partly_used.empty()) return;
  diagnosis.not_judged.push_back(
      fmt::format("not every GPU had a rank that could use it, on {}", some_of(partly_used)));
  cast_doubt(diagnosis);
}

}  // namespace

Diagnosis diagnose_survey(const Survey& survey) {
  Diagnosis diagnosis{.not_judged = topology_not_checked(survey.topology)};
  if (const Findings findings = with_stored(topology_findings(survey.topology), survey); !findings.empty())
    diagnosis.suspects = {cluster_suspect("topology", texts_of(findings))};
  conclude(diagnosis, survey.topology.size());
  return diagnosis;
}

Diagnosis judge_survey(const Survey& survey, const Acceptance& acceptance, const Criteria& criteria) {
  const Spec& spec = criteria.spec;
  const size_t hosts = survey.topology.size();
  Diagnosis diagnosis{.not_judged = topology_not_checked(survey.topology)};
  const Topology hardware = set_aside_placement(survey.topology, diagnosis);
  accuse(with_stored(topology_findings(hardware), survey), "topology", hosts, diagnosis);

  Findings against_spec;
  if (spec.hosts && std::cmp_less(hosts, *spec.hosts))
    against_spec.push_back(
        {.message = fmt::format("the spec says {} hosts, and the job has {}", *spec.hosts, hosts)});
  if (spec.hosts && std::cmp_greater(hosts, *spec.hosts))
    diagnosis.notes.push_back(
        fmt::format("the spec says {}, and the job has {}", counted(*spec.hosts, "host"), hosts));
  check_gpus(survey.topology, acceptance, spec, against_spec, diagnosis);
  check_nics(survey.topology, spec, against_spec, diagnosis);
  accuse(against_spec, "spec", hosts, diagnosis);
  check_gpu_model(acceptance.run, criteria, diagnosis);

  if (std::ssize(acceptance.ranks_without_gpu) < acceptance.run.ranks) {
    RankPlaces places = places_of_ranks(acceptance.run);
    for (const int rank : acceptance.ranks_without_gpu)
      diagnosis.suspects.push_back({SuspectKind::Gpu, {places[rank]}, "", 1, {"the rank has no usable GPU"}});
  }
  conclude(diagnosis, hosts);
  return diagnosis;
}

}  // namespace ringside
