// How two topologies differ. topology_checks.hpp declares the functions.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "bench/analysis/cluster/paths.hpp"
#include "bench/analysis/cluster/topology_checks.hpp"

namespace ringside {
namespace {

struct Fact {
  std::map<std::string, size_t> hosts_by_value;
  std::map<std::string, std::string> value_by_host;
  std::string optional_kind;  // set where a source may leave the fact out, so that its absence says nothing
};
using Facts = std::map<std::string, Fact>;

size_t host_count(const Topology& topology) {
  size_t hosts = 0;
  for (const HostTopology& host : topology) hosts += 1 + host.alike.size();
  return hosts;
}

std::string place_of(const PciDevice& device) {
  std::string text = fmt::format("{} on NUMA node {}", device.bus_id, device.numa);
  if (!device.switches.empty()) text += fmt::format(" under {}", fmt::join(device.switches, " > "));
  if (device.uplink_gb_s > 0) text += fmt::format(" at {:.0f} GB/s", device.uplink_gb_s);
  text += ", " + describe_at_work(device.pcie);
  if (link_count(device) > 0) text += fmt::format(", {} NVLinks", link_count(device));
  return text;
}

std::string link_targets(const PciDevice& gpu) {
  std::set<std::string> targets;
  for (const GpuLinks& links : gpu.links) targets.insert(fmt::format("{} to {}", links.count, links.target));
  return targets.empty() ? "none" : fmt::to_string(fmt::join(targets, ", "));
}

void add_facts(const HostTopology& host, Facts& facts) {
  const auto add = [&](const std::string& name, const std::string& value, const std::string& kind = "") {
    Fact& fact = facts[name];
    fact.hosts_by_value[value] += 1 + host.alike.size();
    fact.value_by_host[host.name] = value;
    fact.optional_kind = kind;
  };
  const auto add_optional = [&](const std::string& part, const std::string& kind, const std::string& value) {
    add(part + " " + kind, value, kind);
  };
  for (const auto& [name, value] : host.summary)
    add(name, to_text(value), is_optional_line(name) ? name : "");
  for (const NumaNode& node : host.numa_nodes) {
    if (!node.cpus.empty()) add_optional(fmt::format("NUMA node {}", node.id), "CPUs", node.cpus);
  }
  for (const auto* devices : {&host.gpus, &host.nics, &host.unknown_devices}) {
    for (const PciDevice& device : *devices) {
      add(device.name, place_of(device));
      if (has_model(device)) add_optional(device.name, "model", device.model);
      if (device.gpu_direct) add_optional(device.name, "GPUDirect RDMA", *device.gpu_direct ? "on" : "off");
      if (const std::string port = describe_port(device); !port.empty())
        add_optional(device.name, "port", port);
    }
  }
  for (const PciDevice& gpu : host.gpus) {
    if (gpu.links_known) add_optional(gpu.name, "links", link_targets(gpu));
  }
}

Facts facts_of(const Topology& topology) {
  Facts facts;
  for (const HostTopology& host : topology) add_facts(host, facts);
  facts["hosts"].hosts_by_value[std::to_string(host_count(topology))] = host_count(topology);
  return facts;
}

std::set<std::string> optional_kinds_of(const Topology& topology) {
  std::set<std::string> kinds;
  for (const auto& [name, fact] : facts_of(topology)) {
    if (!fact.optional_kind.empty()) kinds.insert(fact.optional_kind);
  }
  return kinds;
}

// A value that every host has goes without a count, so that more of the same hosts are one difference.
std::string tally(const Fact& fact, size_t hosts) {
  std::map<std::string, size_t> values = fact.hosts_by_value;
  for (const auto& value : values) hosts -= std::min(hosts, value.second);
  if (hosts > 0) values[fact.optional_kind.empty() ? "absent" : "unknown"] += hosts;
  if (values.size() == 1) return values.begin()->first;
  Sentences parts;
  for (const auto& [value, count] : values)
    parts.push_back(fmt::format("{} ({})", value, counted(count, "host")));
  return fmt::to_string(fmt::join(parts, " | "));
}

// A fault that has moved to another host leaves the counts as they were.
void add_moves(const std::string& name, const Fact& before, const Fact& after, Sentences& differences) {
  for (const auto& [host, was] : before.value_by_host) {
    const auto is = after.value_by_host.find(host);
    if (is != after.value_by_host.end() && is->second != was)
      differences.push_back(fmt::format("{} on {}: {} -> {}", name, host, was, is->second));
  }
}

}  // namespace

Sentences topology_differences(const Topology& before, const Topology& after) {
  Facts first = facts_of(before);
  Facts second = facts_of(after);
  for (const auto& fact : second) first.try_emplace(fact.first);
  Sentences differences;
  for (const auto& [name, earlier] : first) {
    const Fact& later = second[name];
    if (earlier.optional_kind != later.optional_kind) continue;  // only one side states it
    const std::string was = tally(earlier, host_count(before));
    const std::string is = tally(later, host_count(after));
    if (was == is) {
      add_moves(name, earlier, later, differences);
    } else {
      differences.push_back(fmt::format("{}: {} -> {}", name, was, is));
    }
  }
  return differences;
}

Sentences topology_not_compared(const Topology& before, const Topology& after) {
  Sentences kinds;
  std::ranges::set_symmetric_difference(optional_kinds_of(before), optional_kinds_of(after),
                                        std::back_inserter(kinds));
  for (std::string& kind : kinds) kind += ", which only one side states";
  return kinds;
}

}  // namespace ringside
