#include "bench/model/topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "bench/model/text.hpp"

namespace ringside {
namespace {

constexpr std::array kTransferRates{2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0};  // GT/s, from generation 1

}  // namespace

int pcie_generation(const std::string& rate) {
  const auto* found = std::ranges::find(kTransferRates, std::strtod(rate.c_str(), nullptr));
  return found == kTransferRates.end() ? 0 : static_cast<int>(found - kTransferRates.begin()) + 1;
}

double pcie_gb_s(int generation, int width) {
  if (generation < 1 || generation > std::ssize(kTransferRates)) return 0;
  const double coding = generation <= 2 ? 8.0 / 10 : 128.0 / 130;
  return kTransferRates[generation - 1] * coding * width / 8;
}

void add_switch(PciDevice& device, const std::string& bus_id, double uplink_gb_s) {
  device.switches.push_back(bus_id);
  if (uplink_gb_s > 0 && (device.uplink_gb_s == 0 || uplink_gb_s < device.uplink_gb_s))
    device.uplink_gb_s = uplink_gb_s;
}

std::string canonical_bus_id(const std::string& text) {
  constexpr size_t kLength = std::string_view("0000:00:00.0").size();
  std::string id = canonical_name(text);
  if (id.size() > kLength) id.erase(0, std::min(id.find_first_not_of('0'), id.size() - kLength));
  return id;
}

PciKind pci_kind(unsigned class_id, unsigned vendor_id) {
  constexpr unsigned kNvidia = 0x10de;
  constexpr unsigned kAmd = 0x1002;
  if (class_id >> 8 == 0x02 || class_id == 0x0c06) return PciKind::Nic;
  // A server's management controller is a display device too.
  const bool display_or_accelerator = class_id >> 8 == 0x03 || class_id == 0x1200;
  const bool gpu =
      class_id == 0x0302 || (display_or_accelerator && (vendor_id == kNvidia || vendor_id == kAmd));
  return gpu ? PciKind::Gpu : PciKind::Other;
}

std::string pci_model(unsigned vendor_id, unsigned device_id) {
  return vendor_id == 0 || device_id == 0 ? kUnknownModel
                                          : fmt::format("{:04x}:{:04x}", vendor_id, device_id);
}

std::string pci_variant(unsigned class_id, unsigned subsystem_vendor_id, unsigned subsystem_id) {
  return fmt::format("{:04x} {:04x}:{:04x}", class_id, subsystem_vendor_id, subsystem_id);
}

bool has_model(const PciDevice& device) {
  return !device.model.empty() && device.model != kUnknownModel && device.model != kVirtualModel;
}

bool has_nvidia_ids(const PciDevice& device) { return device.model.starts_with("10de:"); }

void add_links(PciDevice& gpu, const std::string& target, int count) {
  for (GpuLinks& links : gpu.links) {
    if (links.target != target) continue;
    links.count += count;
    return;
  }
  gpu.links.push_back({target, count});
}

}  // namespace ringside
