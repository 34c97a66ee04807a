#include "bench/analysis/cluster/paths.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace ringside {
namespace {

enum Path : uint8_t { Loc, Nvl, Pix, Pxb, Phb, Sys };
constexpr std::array kPathNames{"LOC", "NVL", "PIX", "PXB", "PHB", "SYS"};

Path path_of(const PciDevice& a, const PciDevice& b) {
  if (&a == &b) return Loc;
  if (links_to(a, b.bus_id) > 0 || links_to(b, a.bus_id) > 0 ||
      (links_to(a, kLinkSwitch) > 0 && links_to(b, kLinkSwitch) > 0))
    return Nvl;
  if (!a.bus_id.empty() && a.bus_id == b.bus_id) return Pix;  // two ports of one card
  if (a.switches.empty() || b.switches.empty() || a.switches[0] != b.switches[0])
    return a.numa == b.numa ? Phb : Sys;
  return a.switches == b.switches ? Pix : Pxb;
}

using Tally = std::map<std::string, int>;

// "6 x A, 2 x B"
std::string text_of(const Tally& tally) {
  std::string text;
  for (const auto& [what, count] : tally)
    text += fmt::format("{}{} x {}", text.empty() ? "" : ", ", count, what);
  return text;
}

}  // namespace

std::string path_between(const PciDevice& a, const PciDevice& b) { return kPathNames[path_of(a, b)]; }

std::vector<const PciDevice*> nearest_nics(const HostTopology& host, const PciDevice& gpu) {
  const auto distance = [&](const PciDevice& nic) {
    return std::tuple(nic.port_up == false, path_of(gpu, nic), -nic.speed_gbit_s);
  };
  std::vector<const PciDevice*> nearest;
  for (const PciDevice& nic : host.nics) {
    if (!nearest.empty() && distance(nic) < distance(*nearest[0])) nearest.clear();
    if (nearest.empty() || distance(nic) == distance(*nearest[0])) nearest.push_back(&nic);
  }
  return nearest;
}

const PciDevice* find_gpu(const HostTopology& host, const std::string& bus_id) {
  const auto found = std::ranges::find(host.gpus, bus_id, &PciDevice::bus_id);
  return found == host.gpus.end() ? nullptr : &*found;
}

std::string path_to_nearest_gpu(const HostTopology& host, const PciDevice& nic) {
  if (host.gpus.empty()) return {};
  Path nearest = Sys;
  for (const PciDevice& gpu : host.gpus) nearest = std::min(nearest, path_of(gpu, nic));
  return kPathNames[nearest];
}

int link_count(const PciDevice& gpu) {
  int count = 0;
  for (const GpuLinks& links : gpu.links) count += links.target == kLinkCpu ? 0 : links.count;
  return count;
}

int links_to(const PciDevice& gpu, const std::string& target) {
  const auto found = std::ranges::find(gpu.links, target, &GpuLinks::target);
  return found == gpu.links.end() ? 0 : found->count;
}

bool knows_peers(const PciDevice& gpu) { return gpu.links_known && links_to(gpu, gpu.bus_id) == 0; }

std::string describe(const PcieLink& link) {
  if (link.generation > 0) return fmt::format("Gen{} x{}", link.generation, link.width);
  return link.gb_s > 0 ? fmt::format("{:.1f} GB/s", link.gb_s) : "unknown";
}

std::string describe_at_work(PcieLink link) {
  if (link.may_idle) link.generation = link.max_generation;
  return describe(link);
}

std::string describe_port(const PciDevice& nic) {
  if (nic.port_up == false) return "down";
  return nic.speed_gbit_s > 0 ? fmt::format("{:g} Gbit/s", nic.speed_gbit_s) : "";
}

bool is_optional_line(std::string_view name) {
  return name == "gpu_uplinks" || name == "gpu_direct" || name == "peer_memory";
}

void summarize_devices(HostTopology& host) {
  Tally gpus, gpu_pcie, uplinks, links, paths, nic_paths, nics, nic_pcie, gpu_direct;
  for (const PciDevice& gpu : host.gpus) {
    ++gpus[gpu.model];
    ++gpu_pcie[describe_at_work(gpu.pcie)];
    if (gpu.uplink_gb_s > 0) ++uplinks[fmt::format("{:.0f} GB/s", gpu.uplink_gb_s)];
    if (gpu.gpu_direct) ++gpu_direct[*gpu.gpu_direct ? "GPU on" : "GPU off"];
    if (!gpu.links_known) ++links["unknown"];
    if (link_count(gpu) > 0) ++links[std::to_string(link_count(gpu))];
    for (const PciDevice* other = host.gpus.data(); other != &gpu; ++other) {
      const Path path = path_of(gpu, *other);
      ++paths[path == Nvl || (knows_peers(gpu) && knows_peers(*other)) ? kPathNames[path] : "unknown"];
    }
    if (const auto nearest = nearest_nics(host, gpu); !nearest.empty())
      ++nic_paths[path_between(gpu, *nearest[0])];
  }
  for (const PciDevice& nic : host.nics) {
    const std::string port = describe_port(nic);
    ++nics[port.empty() ? nic.model : nic.model + (nic.port_up == false ? " " : " at ") + port];
    ++nic_pcie[describe(nic.pcie)];
    if (nic.gpu_direct) ++gpu_direct[*nic.gpu_direct ? "NIC on" : "NIC off"];
  }
  const auto write = [&](const char* name, const Tally& tally, bool may_be_unlisted) {
    if (tally.empty() && is_optional_line(name)) return;
    const char* if_empty = host.partial && may_be_unlisted ? "unknown" : "none";
    host.summary.emplace_back(name, tally.empty() ? if_empty : text_of(tally));
  };
  host.summary.emplace_back("numa_nodes", int64_t{std::ssize(host.numa_nodes)});
  write("gpus", gpus, host.gpus.empty());
  write("gpu_pcie", gpu_pcie, host.gpus.empty());
  write("gpu_uplinks", uplinks, host.gpus.empty());
  write("nvlinks", links, host.gpus.empty());
  write("gpu_paths", paths, host.gpus.empty());
  write("nics", nics, host.nics.empty());
  write("nic_pcie", nic_pcie, host.nics.empty());
  write("gpu_nic_paths", nic_paths, true);
  write("gpu_direct", gpu_direct, true);
  if (!host.unknown_devices.empty())
    host.summary.emplace_back("unknown_devices", int64_t{std::ssize(host.unknown_devices)});
  if (!host.driver_fault.empty()) host.summary.emplace_back(kDriverFaultLine, host.driver_fault);
}

Topology kinds_of_host(const Topology& topology) {
  Topology kinds;
  for (const HostTopology& host : topology) {
    const auto kind = std::ranges::find(kinds, host.summary, &HostTopology::summary);
    if (kind == kinds.end()) {
      kinds.push_back(host);
    } else {
      kind->alike.push_back(host.name);
    }
  }
  return kinds;
}

}  // namespace ringside
