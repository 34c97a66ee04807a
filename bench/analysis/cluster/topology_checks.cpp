#include "bench/analysis/cluster/topology_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "bench/analysis/cluster/paths.hpp"

namespace ringside {
namespace {

using Sentences = std::vector<std::string>;

void find_odd_hosts(const Topology& topology, Sentences& findings) {
  std::set<std::string> names;
  for (const HostTopology& host : topology) {
    for (const auto& field : host.summary) names.insert(field.first);
  }
  for (const std::string& name : names) {
    std::map<std::string, std::vector<std::string>> hosts_with;
    for (const HostTopology& host : topology) {
      std::vector<std::string>& hosts = hosts_with[field_text(host.summary, name)];
      hosts.push_back(host.name);
      hosts.insert(hosts.end(), host.alike.begin(), host.alike.end());
    }
    const auto usual =
        std::max_element(hosts_with.begin(), hosts_with.end(),
                         [](const auto& a, const auto& b) { return a.second.size() < b.second.size(); });
    const size_t most = usual->second.size();
    for (const auto& [value, hosts] : hosts_with) {
      if (value == usual->first) continue;
      findings.push_back(fmt::format("{}: odd host: {} is '{}', but '{}' on {}", fmt::join(hosts, ","), name,
                                     value, usual->first,
                                     most == 1 ? usual->second[0] : fmt::format("{} others", most)));
    }
  }
}

// A file does not say what a link could do, so there the best device of the same model stands for that.
std::string pcie_problem(const PciDevice& device, const std::vector<PciDevice>& all) {
  const PcieLink& link = device.pcie;
  PcieLink best{link.max_generation, link.max_width};
  for (const PciDevice& other : all) {
    if (link.max_width == 0 && other.model == device.model && other.pcie.gb_s > best.gb_s) best = other.pcie;
  }
  const bool narrow = link.width > 0 && link.width < best.width;
  const bool slow = link.generation > 0 ? link.generation < best.generation && !link.may_idle
                                        : link.gb_s > 0 && link.gb_s < 0.9 * best.gb_s;
  if (!narrow && !slow) return {};
  return fmt::format("{} PCIe link: {}, {} {}", narrow ? "narrow" : "slow", describe(link),
                     link.max_width > 0 ? "though it can do" : "but another of its model has",
                     describe(best));
}

std::string uplink_problem(const PciDevice& device) {
  const PcieLink& link = device.pcie;
  const double own_gb_s = link.may_idle ? pcie_gb_s(link.max_generation, link.width) : link.gb_s;
  if (device.uplink_gb_s == 0 || device.uplink_gb_s >= 0.9 * own_gb_s) return {};
  return fmt::format(
      "narrow or slow PCIe link above a switch: {:.0f} GB/s through {}, and the device has {:.0f}",
      device.uplink_gb_s, fmt::join(device.switches, " > "), own_gb_s);
}

int links_between(const PciDevice& from, const PciDevice& to) {
  for (const GpuLinks& links : from.links) {
    if (links.target == to.bus_id) return links.count;
  }
  return 0;
}

std::string link_problem(const PciDevice& gpu, const HostTopology& host) {
  int most = 0;
  for (const PciDevice& other : host.gpus) {
    if (links_between(gpu, other) < links_between(other, gpu)) {
      return fmt::format("lopsided NVLinks: {} to {}, which has {} back", links_between(gpu, other),
                         other.name, links_between(other, gpu));
    }
    if (other.model == gpu.model) most = std::max(most, link_count(other));
  }
  if (link_count(gpu) == most) return {};
  return fmt::format("lopsided NVLinks: {}, but another of its model has {}", link_count(gpu), most);
}

void check_host(const HostTopology& host, Sentences& findings) {
  const auto add = [&](const PciDevice& device, const std::string& problem) {
    if (!problem.empty())
      findings.push_back(fmt::format("{}: {} ({}): {}", host.name, device.name, device.bus_id, problem));
  };
  for (const PciDevice& gpu : host.gpus) {
    add(gpu, pcie_problem(gpu, host.gpus));
    add(gpu, uplink_problem(gpu));
    add(gpu, link_problem(gpu, host));
  }
  for (const PciDevice& nic : host.nics) {
    add(nic, pcie_problem(nic, host.nics));
    add(nic, uplink_problem(nic));
  }
  for (const RankPlace& place : host.ranks) {
    const PciDevice* gpu = find_gpu(host, place.gpu);
    if (gpu == nullptr || place.numa.empty() ||
        std::count(place.numa.begin(), place.numa.end(), gpu->numa) > 0)
      continue;
    findings.push_back(fmt::format(
        "{}: rank {} is bound far from its GPU: CPUs {} are on NUMA node {}, and {} is on node {}", host.name,
        place.rank, place.cpus, fmt::join(place.numa, ","), gpu->name, gpu->numa));
  }
}

using HostsByValue = std::map<std::string, size_t>;

size_t host_count(const Topology& topology) {
  size_t hosts = 0;
  for (const HostTopology& host : topology) hosts += 1 + host.alike.size();
  return hosts;
}

std::string place_of(const PciDevice& device) {
  std::string text = fmt::format("{} on NUMA node {}", device.bus_id, device.numa);
  if (!device.switches.empty()) text += fmt::format(" under {}", fmt::join(device.switches, " > "));
  if (device.uplink_gb_s > 0) text += fmt::format(" at {:.0f} GB/s", device.uplink_gb_s);
  PcieLink at_work = device.pcie;
  if (at_work.may_idle) at_work.generation = at_work.max_generation;
  text += ", " + describe(at_work);
  if (link_count(device) > 0) text += fmt::format(", {} NVLinks", link_count(device));
  return text;
}

// Every value that each fact takes, and on how many hosts.
std::map<std::string, HostsByValue> facts_of(const Topology& topology) {
  std::map<std::string, HostsByValue> facts;
  for (const HostTopology& host : topology) {
    const size_t hosts = 1 + host.alike.size();
    for (const auto& [name, value] : host.summary) facts[name][to_text(value)] += hosts;
    for (const auto* devices : {&host.gpus, &host.nics}) {
      for (const PciDevice& device : *devices) facts[device.name][place_of(device)] += hosts;
    }
  }
  facts["hosts"][std::to_string(host_count(topology))] = host_count(topology);
  return facts;
}

// A value that every host has goes without a count, so that more of the same hosts are one difference.
std::string tally(HostsByValue values, size_t hosts) {
  for (const auto& value : values) hosts -= std::min(hosts, value.second);
  if (hosts > 0) values["absent"] += hosts;
  if (values.size() == 1) return values.begin()->first;
  Sentences parts;
  for (const auto& [value, count] : values)
    parts.push_back(fmt::format("{} ({} host{})", value, count, count == 1 ? "" : "s"));
  return fmt::format("{}", fmt::join(parts, " | "));
}

}  // namespace

Sentences topology_findings(const Topology& topology) {
  Sentences findings;
  find_odd_hosts(topology, findings);
  for (const HostTopology& host : topology) check_host(host, findings);
  return findings;
}

Sentences topology_differences(const Topology& before, const Topology& after) {
  auto first = facts_of(before);
  auto second = facts_of(after);
  for (const auto& fact : second) first.try_emplace(fact.first);
  Sentences differences;
  for (const auto& [name, values] : first) {
    const std::string was = tally(values, host_count(before));
    const std::string is = tally(second[name], host_count(after));
    if (was != is) differences.push_back(fmt::format("{}: {} -> {}", name, was, is));
  }
  return differences;
}

}  // namespace ringside
