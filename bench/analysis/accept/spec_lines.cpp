// The spec beside what the job found, for the page. accept.hpp declares the function.
#include <fmt/format.h>

#include <set>

#include "bench/analysis/accept/accept.hpp"
#include "bench/analysis/cluster/verdict.hpp"
#include "bench/analysis/expected/cluster_facts.hpp"

namespace ringside {
namespace {

std::string text_of(const auto& value) { return value ? fmt::format("{}", *value) : ""; }

}  // namespace

std::vector<SpecLine> spec_lines(const RunInfo& run, const Criteria& criteria) {
  const Spec& spec = criteria.spec;
  const ClusterFacts probed = facts_of(run, {.hardware = criteria.hardware});
  std::set<std::string> names;
  std::map<std::string, int> gpus_on;
  for (const HostInfo& host : run.hosts) gpus_on[host.name] = 0;
  for (const GpuInfo& gpu : run.gpus) {
    names.insert(gpu.name);
    ++gpus_on[gpu.host];
  }
  std::set<int> counts;
  for (const auto& [host, count] : gpus_on) counts.insert(count);
  const bool has_nics = probed.nics > 0;
  std::vector<SpecLine> lines{
      {"Hosts", text_of(spec.hosts), run.hosts.empty() ? "unknown" : std::to_string(run.hosts.size())},
      {"GPU", text_of(spec.gpu), names.empty() ? "none in use" : some_of({names.begin(), names.end()})},
      {"GPUs a host", text_of(spec.gpus_per_host),
       counts.empty() ? "unknown" : fmt::format("{} in use", fmt::join(counts, " or "))},
      {"NICs a host", text_of(spec.nics_per_host), has_nics ? std::to_string(probed.nics) : "unknown"},
      {"Gbit/s of a NIC", spec.nic_gbit_s ? fmt::format("{:g}", *spec.nic_gbit_s) : "",
       has_nics ? fmt::format("{:g}", probed.nic_gbit_s) : "unknown"}};
  if (spec.gpus_per_nvlink_domain)
    lines.push_back({"GPUs in an NVLink domain", text_of(spec.gpus_per_nvlink_domain), "unknown"});
  return lines;
}

}  // namespace ringside
