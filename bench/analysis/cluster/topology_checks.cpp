#include "bench/analysis/cluster/topology_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "bench/analysis/cluster/paths.hpp"

namespace ringside {
namespace {

void add_names(std::vector<std::string>& names, const HostTopology& host) {
  names.push_back(host.name);
  names.insert(names.end(), host.alike.begin(), host.alike.end());
}

// The hosts that have one value on a line of their summaries.
struct Camp {
  std::vector<std::string> hosts;
  bool has_sound_host = false;
};
using Camps = std::map<std::string, Camp>;

// The commonest value is the standard, unless it is tied, or only hosts with findings have it and a sound one
// differs.
Camps::const_iterator standard_of(const Camps& camps) {
  const auto size = [](const Camps::value_type& camp) { return camp.second.hosts.size(); };
  const auto sound = [](const Camps::value_type& camp) { return camp.second.has_sound_host; };
  const auto usual = std::ranges::max_element(camps, {}, size);
  const bool tied = std::ranges::count(camps, size(*usual), size) > 1;
  return tied || (!sound(*usual) && std::ranges::any_of(camps, sound)) ? camps.end() : usual;
}

void compare_camps(const std::string& line, const Camps& camps, Findings& findings) {
  const auto usual = standard_of(camps);
  Sentences sides;
  for (const auto& [value, camp] : camps) {
    if (usual == camps.end()) {
      sides.push_back(fmt::format("'{}' on {}", value, fmt::join(camp.hosts, ",")));
    } else if (value != usual->first) {
      findings.push_back({fmt::to_string(fmt::join(camp.hosts, ",")),
                          fmt::format("odd host: {} is '{}', but '{}' on {} others", line, value,
                                      usual->first, usual->second.hosts.size())});
    }
  }
  if (!sides.empty())
    findings.push_back({.message = fmt::format("hosts differ: {} is {}", line, fmt::join(sides, ", and "))});
}

void find_odd_hosts(const Topology& topology, const std::vector<Sentences>& by_host, Findings& findings) {
  std::set<std::string> lines;
  for (const HostTopology& host : topology) {
    for (const auto& field : host.summary) lines.insert(field.first);
  }
  lines.erase(kDriverFaultLine);  // a finding by itself
  for (const std::string& line : lines) {
    Camps camps;
    for (size_t i = 0; i < topology.size(); ++i) {
      const HostTopology& host = topology[i];
      if (is_optional_line(line) && find_field(host.summary, line) == nullptr) continue;
      Camp& camp = camps[field_text(host.summary, line)];
      add_names(camp.hosts, host);
      camp.has_sound_host = camp.has_sound_host || by_host[i].empty();
    }
    compare_camps(line, camps, findings);
  }
}

}  // namespace

Findings topology_findings(const Topology& topology) {
  std::vector<Sentences> by_host;
  for (const HostTopology& host : topology) by_host.push_back(host_findings(host));
  Findings findings;
  find_odd_hosts(topology, by_host, findings);
  for (size_t i = 0; i < topology.size(); ++i) {
    for (const std::string& finding : by_host[i]) findings.push_back({topology[i].name, finding});
  }
  return findings;
}

Sentences topology_not_checked(const Topology& topology) {
  std::map<std::string, std::vector<std::string>> hosts_by_gap;
  for (const HostTopology& host : topology) {
    for (const std::string& gap : host_not_checked(host)) add_names(hosts_by_gap[gap], host);
  }
  Sentences gaps;
  constexpr size_t kMostNamed = 8;
  for (const auto& [gap, hosts] : hosts_by_gap) {
    const bool everywhere = hosts.size() > kMostNamed && hosts.size() == topology.size();
    gaps.push_back(everywhere ? "every host: " + gap : fmt::format("{}: {}", fmt::join(hosts, ","), gap));
  }
  return gaps;
}

}  // namespace ringside
