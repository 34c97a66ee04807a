#include "bench/formats/cluster/nccl_topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <pugixml.hpp>

#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr unsigned kPciBridge = 0x0604;
constexpr unsigned kNvSwitch = 0x0680;
constexpr unsigned kAccelerator = 0x1200;
constexpr std::string_view kCpuLinkClass = "0x068001";
constexpr size_t kDeepestSwitch = 32;
constexpr size_t kMostDevices = 1024;  // of one host, and the links of one GPU
constexpr size_t kLongestValue = 256;

std::string text_of(const pugi::xml_node& node, const char* name) {
  std::string text = node.attribute(name).value();
  if (text.size() > kLongestValue)
    throw InputError("a value of '{}' has over {} characters", name, kLongestValue);
  return text;
}

void check_room(const HostTopology& host) {
  if (host.gpus.size() + host.nics.size() + host.unknown_devices.size() == kMostDevices)
    throw InputError("a host has over {} GPUs and NIC ports", kMostDevices);
}

// Without the programming interface. NCCL reads a class by its first digits, and may write only "0x03".
unsigned class_of(const pugi::xml_node& node, const char* name) {
  std::string text = text_of(node, name);
  text.resize(std::string_view("0x0302").size(), '0');
  return std::strtoul(text.c_str(), nullptr, 16);
}

std::optional<bool> gpu_direct_of(const pugi::xml_node& element) {
  const int stated = element.attribute("gdr").as_int(-1);
  if (stated < 0) return {};
  return stated > 0;
}

std::string target_of(const pugi::xml_node& link) {
  if (link.name() == std::string_view("c2c") || text_of(link, "tclass") == kCpuLinkClass) return kLinkCpu;
  return class_of(link, "tclass") == kNvSwitch ? kLinkSwitch : canonical_bus_id(text_of(link, "target"));
}

// A vendor's file often has no <gpu> element, and leaves the links for NCCL to find.
void add_gpu(PciDevice gpu, const pugi::xml_node& element, HostTopology& host) {
  gpu.name = fmt::format("gpu{}", element.attribute("dev").as_ullong(host.gpus.size()));
  gpu.links_known = !element.empty();
  gpu.gpu_direct = gpu_direct_of(element);
  check_room(host);
  size_t links = 0;
  for (const char* kind : {"nvlink", "xgmi", "c2c"}) {
    for (const pugi::xml_node& link : element.children(kind)) {
      if (++links > kMostDevices) throw InputError("a GPU has over {} links", kMostDevices);
      add_links(gpu, target_of(link), std::clamp(link.attribute("count").as_int(), 0, 1024));
    }
  }
  if (element.attribute("rank").as_int(-1) >= 0)
    host.ranks.push_back({.rank = element.attribute("rank").as_int(), .gpu = gpu.bus_id});
  host.gpus.push_back(std::move(gpu));
}

// A dump repeats an interface that has no PCI device under every CPU.
void add_port(PciDevice nic, const pugi::xml_node& port, HostTopology& host) {
  nic.name = text_of(port, "name");
  const auto is_same = [&](const PciDevice& known) {
    return known.name == nic.name && known.bus_id == nic.bus_id;
  };
  if (std::ranges::any_of(host.nics, is_same)) return;
  check_room(host);
  if (nic.name.empty()) nic.name = fmt::format("nic{}", host.nics.size());
  // NCCL joins ports into one, such as mlx5_0+mlx5_1, with the sum of their speeds and widths.
  if (const auto joins = std::ranges::count(nic.name, '+'); joins > 0)
    nic.variant += fmt::format(" x{}", joins + 1);
  nic.speed_gbit_s = std::max(0, port.attribute("speed").as_int()) / 1000.0;
  nic.gpu_direct = gpu_direct_of(port);
  host.nics.push_back(std::move(nic));
}

// One for each port, or one for the card where the file lists none.
void add_nics(const PciDevice& card, const pugi::xml_node& element, HostTopology& host) {
  if (element.child("net").empty()) add_port(card, {}, host);
  for (const pugi::xml_node& port : element.children("net")) add_port(card, port, host);
}

// `place` holds the NUMA node and the switches above `parent`'s children.
void add_devices(const pugi::xml_node& parent, const PciDevice& place, HostTopology& host) {
  if (place.switches.size() > kDeepestSwitch) throw InputError("its <pci> elements are nested too deeply");
  for (const pugi::xml_node& pci : parent.children("pci")) {
    const auto number = [&](const char* name) { return pci.attribute(name).as_uint(); };
    PciDevice device = place;
    device.bus_id = canonical_bus_id(text_of(pci, "busid"));
    if (device.bus_id.empty()) throw InputError("a <pci> element has no busid");
    device.model = pci_model(number("vendor"), number("device"));
    device.pcie = {pcie_generation(text_of(pci, "link_speed")),
                   std::max(0, pci.attribute("link_width").as_int())};
    device.pcie.gb_s = pcie_gb_s(device.pcie.generation, device.pcie.width);
    const unsigned class_id = class_of(pci, "class");
    const PciKind kind = pci_kind(class_id, number("vendor"));
    // Such a file lists only what NCCL is to use, so a display device of no stated vendor is a GPU too.
    const bool unbranded_gpu = number("vendor") == 0 && (class_id >> 8 == 0x03 || class_id == kAccelerator);
    if (kind == PciKind::Gpu || unbranded_gpu || !pci.child("gpu").empty()) {
      add_gpu(device, pci.child("gpu"), host);
    } else if (kind == PciKind::Nic || !pci.child("nic").empty()) {
      device.variant = pci_variant(class_id, number("subsystem_vendor"), number("subsystem_device"));
      add_nics(device, pci.child("nic"), host);
    } else if (class_id == kPciBridge || !pci.child("pci").empty()) {
      add_switch(device, device.bus_id, device.pcie.gb_s);
      add_devices(pci, device, host);
    } else if (class_id == 0) {
      check_room(host);
      device.name = fmt::format("unknown{}", host.unknown_devices.size());
      host.unknown_devices.push_back(std::move(device));
    }
  }
}

std::string cpu_model(const pugi::xml_node& cpu) {
  std::string model;
  for (const auto& [name, label] :
       {std::pair("arch", ""), {"vendor", ""}, {"familyid", "family "}, {"modelid", "model "}}) {
    if (const std::string value = text_of(cpu, name); !value.empty())
      model += fmt::format("{}{}{}", model.empty() ? "" : " ", label, value);
  }
  return model.empty() ? "unknown" : model;
}

Topology hosts_of(const pugi::xml_node& system) {
  Topology hosts;
  std::map<std::string, size_t> places;
  for (const pugi::xml_node& cpu : system.children("cpu")) {
    const auto [place, fresh] = places.try_emplace(text_of(cpu, "host_hash"), hosts.size());
    if (fresh) hosts.push_back({.name = place->first, .summary = {{"cpu", cpu_model(cpu)}}, .partial = true});
    HostTopology& host = hosts[place->second];
    const int numa = cpu.attribute("numaid").as_int();
    host.numa_nodes.push_back({numa});
    add_devices(cpu, {.numa = numa}, host);
    for (const pugi::xml_node& nic : cpu.children("nic"))
      add_nics({.model = kVirtualModel, .numa = numa}, nic, host);
  }
  if (hosts.empty()) throw InputError("it has no <system> element with a <cpu> in it");
  return hosts;
}

}  // namespace

Topology parse_nccl_topology(const std::string& text, const std::string& source) {
  return naming(source + " is not topology XML of hwloc, NCCL or RCCL", [&] {
    pugi::xml_document document;
    if (const pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size()); !parsed)
      throw InputError("{} at byte {}", parsed.description(), parsed.offset);
    if (!document.child("system").next_sibling("system").empty())
      throw InputError("it has more than one <system> element; give each its own file");
    return hosts_of(document.child("system"));
  });
}

}  // namespace ringside
