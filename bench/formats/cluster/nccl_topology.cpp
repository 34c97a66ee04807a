#include "bench/formats/cluster/nccl_topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <pugixml.hpp>

#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr unsigned kPciBridge = 0x0604;
constexpr unsigned kNvSwitch = 0x0680;
constexpr size_t kDeepestSwitch = 32;
constexpr size_t kMostDevices = 1024;  // of one host, and the links of one GPU
constexpr size_t kLongestValue = 256;

std::string text_of(const pugi::xml_node& node, const char* name) {
  std::string text = node.attribute(name).value();
  if (text.size() > kLongestValue)
    throw InputError(fmt::format("a value of '{}' has over {} characters", name, kLongestValue));
  return text;
}

void check_room(const HostTopology& host) {
  if (host.gpus.size() + host.nics.size() == kMostDevices)
    throw InputError(fmt::format("a host has over {} GPUs and NIC ports", kMostDevices));
}

unsigned class_of(const pugi::xml_node& node, const char* name) {
  return node.attribute(name).as_uint() >> 8;
}

void add_gpu(PciDevice gpu, const pugi::xml_node& element, HostTopology& host) {
  gpu.name = fmt::format("gpu{}", element.attribute("dev").as_ullong(host.gpus.size()));
  check_room(host);
  size_t links = 0;
  for (const char* kind : {"nvlink", "xgmi"}) {
    for (const pugi::xml_node& link : element.children(kind)) {
      if (++links > kMostDevices) throw InputError(fmt::format("a GPU has over {} links", kMostDevices));
      add_links(
          gpu,
          class_of(link, "tclass") == kNvSwitch ? kLinkSwitch : canonical_bus_id(text_of(link, "target")),
          std::clamp(link.attribute("count").as_int(), 0, 1024));
    }
  }
  if (element.attribute("rank").as_int(-1) >= 0)
    host.ranks.push_back({.rank = element.attribute("rank").as_int(), .gpu = gpu.bus_id});
  host.gpus.push_back(std::move(gpu));
}

// One for each port, or one for the card where the file lists none.
void add_nics(PciDevice nic, const pugi::xml_node& element, HostTopology& host) {
  pugi::xml_node port = element.child("net");
  do {
    check_room(host);
    nic.name = port.attribute("name").as_string(fmt::format("nic{}", host.nics.size()).c_str());
    nic.speed_gbit_s = std::max(0, port.attribute("speed").as_int()) / 1000.0;
    host.nics.push_back(nic);
    port = port.next_sibling("net");
  } while (!port.empty());
}

// `place` holds the NUMA node and the switches above `parent`'s children.
void add_devices(const pugi::xml_node& parent, const PciDevice& place, HostTopology& host) {
  if (place.switches.size() > kDeepestSwitch) throw InputError("its <pci> elements are nested too deeply");
  for (const pugi::xml_node& pci : parent.children("pci")) {
    PciDevice device = place;
    device.bus_id = canonical_bus_id(text_of(pci, "busid"));
    if (device.bus_id.empty()) throw InputError("a <pci> element has no busid");
    const unsigned vendor = pci.attribute("vendor").as_uint();
    device.model = vendor == 0 ? "unknown model"
                               : fmt::format("{:04x}:{:04x}", vendor, pci.attribute("device").as_uint());
    device.pcie = {pcie_generation(text_of(pci, "link_speed")),
                   std::max(0, pci.attribute("link_width").as_int())};
    device.pcie.gb_s = pcie_gb_s(device.pcie.generation, device.pcie.width);
    const PciKind kind = pci_kind(class_of(pci, "class"), vendor);
    if (kind == PciKind::Gpu || !pci.child("gpu").empty()) {
      add_gpu(device, pci.child("gpu"), host);
    } else if (kind == PciKind::Nic || !pci.child("nic").empty()) {
      add_nics(device, pci.child("nic"), host);
    } else if (class_of(pci, "class") == kPciBridge || !pci.child("pci").empty()) {
      add_switch(device, device.bus_id, device.pcie.gb_s);
      add_devices(pci, device, host);
    }
  }
}

Topology hosts_of(const pugi::xml_node& system) {
  Topology hosts;
  std::map<std::string, size_t> places;
  for (const pugi::xml_node& cpu : system.children("cpu")) {
    const auto [place, fresh] = places.try_emplace(text_of(cpu, "host_hash"), hosts.size());
    if (fresh) {
      const std::string model =
          fmt::format("{} {} family {} model {}", text_of(cpu, "arch"), text_of(cpu, "vendor"),
                      text_of(cpu, "familyid"), text_of(cpu, "modelid"));
      hosts.push_back({.name = place->first, .summary = {{"cpu", model}}});
    }
    HostTopology& host = hosts[place->second];
    const int numa = cpu.attribute("numaid").as_int();
    host.numa_nodes.push_back({numa});
    add_devices(cpu, {.numa = numa}, host);
    for (const pugi::xml_node& nic : cpu.children("nic"))
      add_nics({.model = "virtual", .numa = numa}, nic, host);
  }
  if (hosts.empty()) throw InputError("it has no <system> element with a <cpu> in it");
  return hosts;
}

}  // namespace

Topology parse_nccl_topology(const std::string& text, const std::string& source) {
  try {
    pugi::xml_document document;
    if (const pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size()); !parsed)
      throw InputError(fmt::format("{} at byte {}", parsed.description(), parsed.offset));
    if (!document.child("system").next_sibling("system").empty())
      throw InputError("it has more than one <system> element; give each its own file");
    return hosts_of(document.child("system"));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} is not topology XML of hwloc, NCCL or RCCL: {}", source, error.what()));
  }
}

}  // namespace ringside
