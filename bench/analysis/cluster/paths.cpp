#include "bench/analysis/cluster/paths.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

namespace ringside {
namespace {

enum Path : uint8_t { Loc, Nvl, Pix, Pxb, Phb, Sys };
constexpr std::array kPathNames{"LOC", "NVL", "PIX", "PXB", "PHB", "SYS"};

bool links_to(const PciDevice& gpu, const std::string& target) {
  return std::any_of(gpu.links.begin(), gpu.links.end(),
                     [&](const GpuLinks& links) { return links.target == target && links.count > 0; });
}

Path path_of(const PciDevice& a, const PciDevice& b) {
  if (&a == &b) return Loc;
  if (links_to(a, b.bus_id) || links_to(b, a.bus_id) ||
      (links_to(a, kLinkSwitch) && links_to(b, kLinkSwitch)))
    return Nvl;
  if (!a.bus_id.empty() && a.bus_id == b.bus_id) return Pix;  // two ports of one card
  if (a.switches.empty() || b.switches.empty() || a.switches[0] != b.switches[0])
    return a.numa == b.numa ? Phb : Sys;
  return a.switches == b.switches ? Pix : Pxb;
}

// "6 x A, 2 x B"
class Tally {
 public:
  void add(const std::string& text) { ++counts_[text]; }

  void write(Fields& summary, const char* name) const {
    std::string text;
    for (const auto& [what, count] : counts_)
      text += fmt::format("{}{} x {}", text.empty() ? "" : ", ", count, what);
    summary.emplace_back(name, text.empty() ? "none" : text);
  }

 private:
  std::map<std::string, int> counts_;
};

}  // namespace

std::string path_between(const PciDevice& a, const PciDevice& b) { return kPathNames[path_of(a, b)]; }

std::vector<const PciDevice*> nearest_nics(const HostTopology& host, const PciDevice& gpu) {
  const auto distance = [&](const PciDevice& nic) { return std::pair(path_of(gpu, nic), -nic.speed_gbit_s); };
  std::vector<const PciDevice*> nearest;
  for (const PciDevice& nic : host.nics) {
    if (!nearest.empty() && distance(nic) < distance(*nearest[0])) nearest.clear();
    if (nearest.empty() || distance(nic) == distance(*nearest[0])) nearest.push_back(&nic);
  }
  return nearest;
}

const PciDevice* find_gpu(const HostTopology& host, const std::string& bus_id) {
  const auto found = std::find_if(host.gpus.begin(), host.gpus.end(),
                                  [&](const PciDevice& gpu) { return gpu.bus_id == bus_id; });
  return found == host.gpus.end() ? nullptr : &*found;
}

int link_count(const PciDevice& gpu) {
  int count = 0;
  for (const GpuLinks& links : gpu.links) count += links.count;
  return count;
}

std::string describe(const PcieLink& link) {
  if (link.generation > 0) return fmt::format("Gen{} x{}", link.generation, link.width);
  return link.gb_s > 0 ? fmt::format("{:.1f} GB/s", link.gb_s) : "unknown";
}

void summarize_devices(HostTopology& host) {
  Tally gpus, gpu_pcie, links, paths, nic_paths, nics, nic_pcie;
  for (const PciDevice& gpu : host.gpus) {
    gpus.add(gpu.model);
    PcieLink at_work = gpu.pcie;  // whether the GPU happens to be at rest is no difference between hosts
    if (at_work.may_idle) at_work.generation = at_work.max_generation;
    gpu_pcie.add(describe(at_work));
    if (link_count(gpu) > 0) links.add(std::to_string(link_count(gpu)));
    for (const PciDevice* other = host.gpus.data(); other != &gpu; ++other)
      paths.add(path_between(gpu, *other));
    if (const auto nearest = nearest_nics(host, gpu); !nearest.empty())
      nic_paths.add(path_between(gpu, *nearest[0]));
  }
  for (const PciDevice& nic : host.nics) {
    nics.add(nic.speed_gbit_s > 0 ? fmt::format("{} at {:g} Gbit/s", nic.model, nic.speed_gbit_s)
                                  : nic.model);
    nic_pcie.add(describe(nic.pcie));
  }
  host.summary.emplace_back("numa_nodes", int64_t{std::ssize(host.numa_nodes)});
  gpus.write(host.summary, "gpus");
  gpu_pcie.write(host.summary, "gpu_pcie");
  links.write(host.summary, "nvlinks");
  paths.write(host.summary, "gpu_paths");
  nics.write(host.summary, "nics");
  nic_pcie.write(host.summary, "nic_pcie");
  nic_paths.write(host.summary, "gpu_nic_paths");
}

Topology kinds_of_host(const Topology& topology) {
  Topology kinds;
  for (const HostTopology& host : topology) {
    const auto kind = std::find_if(kinds.begin(), kinds.end(),
                                   [&](const HostTopology& known) { return known.summary == host.summary; });
    if (kind == kinds.end()) {
      kinds.push_back(host);
    } else {
      kind->alike.push_back(host.name);
    }
  }
  return kinds;
}

}  // namespace ringside
