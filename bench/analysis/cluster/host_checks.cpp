// The checks within one host. topology_checks.hpp declares the functions.
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "bench/analysis/cluster/paths.hpp"
#include "bench/analysis/cluster/topology_checks.hpp"

namespace ringside {
namespace {

constexpr double kSameRate = 0.9;  // a rate of at least this share of another is as good

// Devices without ids could be anything, so they are never of one model.
bool same_model(const PciDevice& a, const PciDevice& b) { return has_model(a) && a.model == b.model; }
bool same_card(const PciDevice& a, const PciDevice& b) { return same_model(a, b) && a.variant == b.variant; }

// A file does not say what a link could do, so there the best card of the same model stands for that.
std::string pcie_problem(const PciDevice& device, const std::vector<PciDevice>& all) {
  const PcieLink& link = device.pcie;
  PcieLink best{link.max_generation, link.max_width};
  for (const PciDevice& other : all) {
    if (link.max_width == 0 && same_card(device, other) && other.pcie.gb_s > best.gb_s) best = other.pcie;
  }
  const bool narrow = link.width > 0 && link.width < best.width;
  const bool slow = link.generation > 0 ? link.generation < best.generation && !link.may_idle
                                        : link.gb_s > 0 && link.gb_s < kSameRate * best.gb_s;
  if (!narrow && !slow) return {};
  return fmt::format("{} PCIe link: {}, {} {}", narrow ? "narrow" : "slow", describe(link),
                     link.max_width > 0 ? "though it can do" : "but another of its model has",
                     describe(best));
}

double working_gb_s(const PcieLink& link) {
  return link.may_idle ? pcie_gb_s(link.max_generation, link.width) : link.gb_s;
}

bool has_slower_uplink(const PciDevice& device) {
  return device.uplink_gb_s > 0 && device.uplink_gb_s < kSameRate * working_gb_s(device.pcie);
}

// Virtual switches state a nominal rate. So a rate is a fault only where some GPU of the host has a better
// way up.
double best_uplink_gb_s(const HostTopology& host) {
  constexpr double kUnlimited = std::numeric_limits<double>::infinity();
  double best = host.gpus.empty() ? kUnlimited : 0;
  for (const PciDevice& gpu : host.gpus)
    best = std::max(best, gpu.uplink_gb_s > 0 ? gpu.uplink_gb_s : kUnlimited);
  return best;
}

std::string uplink_problem(const PciDevice& device, const HostTopology& host) {
  if (!has_slower_uplink(device) || device.uplink_gb_s >= kSameRate * best_uplink_gb_s(host)) return {};
  return fmt::format(
      "narrow or slow PCIe link above a switch: {:.0f} GB/s through {}, and the device has {:.0f}",
      device.uplink_gb_s, fmt::join(device.switches, " > "), working_gb_s(device.pcie));
}

// Each die of a two-die package shows as a GPU, with more links to its twin than to any other. Null
// otherwise.
const GpuLinks* links_to_twin(const PciDevice& gpu) {
  if (gpu.links.size() < 2) return nullptr;
  const GpuLinks& most = *std::ranges::max_element(gpu.links, {}, &GpuLinks::count);
  const bool to_gpu = most.target != kLinkSwitch && most.target != kLinkCpu;
  return to_gpu && std::ranges::count(gpu.links, most.count, &GpuLinks::count) == 1 ? &most : nullptr;
}

// The two dies differ by design, so only their sum can be compared. Zero where the twin is not listed.
int package_link_count(const PciDevice& die, const HostTopology& host) {
  const PciDevice* twin = find_gpu(host, links_to_twin(die)->target);
  return twin == nullptr || !twin->links_known ? 0 : link_count(die) + link_count(*twin);
}

std::string link_problem(const PciDevice& gpu, const HostTopology& host) {
  if (!gpu.links_known) return {};
  std::vector<const PciDevice*> alike{&gpu};
  for (const PciDevice& other : host.gpus) {
    if (!other.links_known) continue;
    const int there = links_to(gpu, other.bus_id);
    if (const int back = links_to(other, gpu.bus_id); there < back)
      return fmt::format("lopsided NVLinks: {} to {}, which has {} back", there, other.name, back);
    // Links join only GPUs of one model, whether or not the file gives their ids.
    const bool joined = there > 0 || (links_to(gpu, kLinkSwitch) > 0 && links_to(other, kLinkSwitch) > 0);
    if (joined || same_model(gpu, other)) alike.push_back(&other);
  }
  const bool dies =
      std::ranges::all_of(alike, [](const PciDevice* one) { return links_to_twin(*one) != nullptr; });
  const auto count = [&](const PciDevice& one) {
    return dies ? package_link_count(one, host) : link_count(one);
  };
  int most = 0;
  int most_to_cpu = 0;
  for (const PciDevice* other : alike) {
    most = std::max(most, count(*other));
    most_to_cpu = std::max(most_to_cpu, links_to(*other, kLinkCpu));
  }
  if (const int own = count(gpu); own < most && (own > 0 || !dies)) {
    return fmt::format("lopsided NVLinks: {}{}, but another of its model has {}", own,
                       dies ? " on both dies of its package" : "", most);
  }
  if (const int own = links_to(gpu, kLinkCpu); own < most_to_cpu)
    return fmt::format("lopsided NVLinks: {} to the CPU, but another of its model has {}", own, most_to_cpu);
  return {};
}

// One model of NIC often serves storage and management too, at other speeds. Such cards differ from those
// that serve the GPUs in their variant, their number of ports or their distance from a GPU.
struct Port {
  const PciDevice* nic = nullptr;
  int ports_on_card = 0;
  int place_on_card = 0;
  std::string path_to_gpu;

  [[nodiscard]] bool serves_like(const Port& other) const {
    return same_card(*nic, *other.nic) && ports_on_card == other.ports_on_card &&
           path_to_gpu == other.path_to_gpu;
  }
};

std::vector<Port> ports_of(const HostTopology& host) {
  const auto card = [](const PciDevice& nic) {
    return std::string_view(nic.bus_id).substr(0, nic.bus_id.rfind('.'));
  };
  std::vector<Port> ports;
  for (const PciDevice& nic : host.nics) {
    Port port{.nic = &nic, .path_to_gpu = path_to_nearest_gpu(host, nic)};
    for (const PciDevice& other : host.nics) {
      if (&other == &nic) port.place_on_card = port.ports_on_card;
      if (card(other) == card(nic)) ++port.ports_on_card;
    }
    ports.push_back(std::move(port));
  }
  return ports;
}

std::string port_problem(const Port& port, const std::vector<Port>& all) {
  constexpr double kSlowestFabricGbitS = 25;  // slower ports are for management, and plugged into anything
  const PciDevice& nic = *port.nic;
  double fastest = 0;
  for (const Port& other : all) {
    if (!port.serves_like(other)) continue;
    // A card's second port is often left without a cable.
    if (nic.port_up == false && other.nic->port_up == true && port.place_on_card == other.place_on_card)
      return fmt::format("port down, but {} of its model is up", other.nic->name);
    fastest = std::max(fastest, other.nic->speed_gbit_s);
  }
  if (fastest < kSlowestFabricGbitS || nic.speed_gbit_s == 0 || nic.speed_gbit_s >= kSameRate * fastest)
    return {};
  return fmt::format("slow port: {:g} Gbit/s, but another of its model has {:g}", nic.speed_gbit_s, fastest);
}

std::string gpu_direct_problem(const PciDevice& device, const std::vector<PciDevice>& all) {
  if (device.gpu_direct != false) return {};
  for (const PciDevice& other : all) {
    if (other.gpu_direct == true && same_card(device, other))
      return fmt::format("GPUDirect RDMA is off, but on for {} of its model", other.name);
  }
  return {};
}

template <class Test>
void list_devices(Sentences& sentences, const std::vector<PciDevice>& devices, const char* what,
                  Test applies) {
  Sentences names;
  for (const PciDevice& device : devices) {
    if (applies(device)) names.push_back(device.name);
  }
  if (!names.empty()) sentences.push_back(fmt::format("{}: {}", fmt::join(names, ","), what));
}

}  // namespace

Sentences far_ranks(const HostTopology& host) {
  Sentences findings;
  for (const RankPlace& place : host.ranks) {
    const PciDevice* gpu = place.gpu.empty() ? nullptr : find_gpu(host, place.gpu);
    if (gpu == nullptr || place.numa.empty() || std::ranges::count(place.numa, gpu->numa) > 0) continue;
    findings.push_back(
        fmt::format("rank {} is bound far from its GPU: CPUs {} are on NUMA node {}, and {} is on node {}",
                    place.rank, place.cpus, fmt::join(place.numa, ","), gpu->name, gpu->numa));
  }
  return findings;
}

Sentences host_findings(const HostTopology& host) {
  Sentences findings;
  if (!host.driver_fault.empty()) findings.push_back("NVIDIA's driver: " + host.driver_fault);
  const auto add = [&](const PciDevice& device, const std::string& problem) {
    if (!problem.empty()) findings.push_back(fmt::format("{} ({}): {}", device.name, device.bus_id, problem));
  };
  for (const PciDevice& gpu : host.gpus) {
    add(gpu, pcie_problem(gpu, host.gpus));
    add(gpu, uplink_problem(gpu, host));
    add(gpu, link_problem(gpu, host));
    add(gpu, gpu_direct_problem(gpu, host.gpus));
  }
  const std::vector<Port> ports = ports_of(host);
  for (const Port& port : ports) {
    const PciDevice& nic = *port.nic;
    add(nic, pcie_problem(nic, host.nics));
    add(nic, uplink_problem(nic, host));
    add(nic, port_problem(port, ports));
    add(nic, gpu_direct_problem(nic, host.nics));
  }
  std::ranges::move(far_ranks(host), std::back_inserter(findings));
  return findings;
}

Sentences host_not_checked(const HostTopology& host) {
  Sentences gaps;
  if (const size_t count = host.unknown_devices.size(); count > 0)
    gaps.push_back(counted(count, "device") + " of unknown kind");
  if (host.partial && host.gpus.empty()) gaps.emplace_back("GPUs, since the source lists no such device");
  if (host.partial && host.nics.empty()) gaps.emplace_back("NICs, since the source lists no such device");
  list_devices(gaps, host.gpus, "NVLinks, which no driver or file told of; paths are those over PCIe",
               [](const PciDevice& gpu) { return !gpu.links_known; });
  list_devices(gaps, host.gpus,
               "where NVLinks lead, since they name the GPU itself; paths are those over PCIe",
               [](const PciDevice& gpu) { return gpu.links_known && !knows_peers(gpu); });
  list_devices(gaps, host.nics, "the port's speed, which is not stated",
               [](const PciDevice& nic) { return nic.speed_gbit_s == 0 && nic.port_up != false; });
  for (const auto* devices : {&host.gpus, &host.nics}) {
    list_devices(gaps, *devices, "the PCIe link, whose working rate is not stated",
                 [](const PciDevice& device) {
                   return device.model != kVirtualModel && working_gb_s(device.pcie) == 0;
                 });
    list_devices(gaps, *devices, "not compared with others of its model, which is not stated",
                 [](const PciDevice& device) { return device.model == kUnknownModel; });
    list_devices(
        gaps, *devices,
        "the link above a switch, which states a lower rate than the device, but does so for every GPU",
        [&](const PciDevice& device) {
          return has_slower_uplink(device) && uplink_problem(device, host).empty();
        });
  }
  return gaps;
}

}  // namespace ringside
