#include "bench/runtime/topology/nvml.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "bench/runtime/nvml_library.hpp"

namespace ringside {
namespace {

using Handle = Nvml::Handle;
using Text = std::array<char, 96>;

// nvmlPciInfo_t
struct PciInfo {
  std::array<char, 16> short_bus_id;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  std::array<char, 32> bus_id;
};

void read_pcie(const Nvml& nvml, Handle handle, PcieLink& link) {
  constexpr int kSlowestWorkingState = 2;  // P0 to P2
  link.generation = nvml.number("nvmlDeviceGetCurrPcieLinkGeneration", link.generation, handle);
  link.width = nvml.number("nvmlDeviceGetCurrPcieLinkWidth", link.width, handle);
  link.max_generation = nvml.number("nvmlDeviceGetMaxPcieLinkGeneration", link.max_generation, handle);
  link.max_width = std::max(link.max_width, nvml.number("nvmlDeviceGetMaxPcieLinkWidth", 0, handle));
  link.gb_s = pcie_gb_s(link.generation, link.width);
  link.may_idle =
      nvml.number("nvmlDeviceGetPerformanceState", kSlowestWorkingState + 1, handle) > kSlowestWorkingState;
}

void read_links(const Nvml& nvml, Handle handle, PciDevice& gpu) {
  constexpr unsigned kMostLinks = 36;
  constexpr int kRemoteGpu = 0;
  for (unsigned link = 0; link < kMostLinks; ++link) {
    if (nvml.number("nvmlDeviceGetNvLinkState", 0, handle, link) != 1) continue;
    PciInfo remote{};
    const bool direct =
        nvml.number("nvmlDeviceGetNvLinkRemoteDeviceType", kRemoteGpu, handle, link) == kRemoteGpu &&
        nvml.call("nvmlDeviceGetNvLinkRemotePciInfo_v2", handle, link, &remote);
    add_links(gpu, direct ? canonical_bus_id(remote.bus_id.data()) : kLinkSwitch, 1);
  }
}

}  // namespace

void add_nvml_facts(HostTopology& host) {
  const Nvml nvml;
  const auto count = static_cast<unsigned>(nvml.number("nvmlDeviceGetCount_v2", 0));
  std::vector<std::string> seen;
  for (unsigned index = 0; index < count; ++index) {
    Handle handle = nullptr;
    if (!nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &handle)) continue;
    PciInfo pci{};  // a sandbox may keep it back
    nvml.call("nvmlDeviceGetPciInfo_v3", handle, &pci);
    const std::string bus_id = canonical_bus_id(pci.bus_id.data());
    auto gpu = std::find_if(host.gpus.begin(), host.gpus.end(), [&](const PciDevice& known) {
      return !bus_id.empty() && known.bus_id == bus_id;
    });
    if (gpu == host.gpus.end())
      gpu = host.gpus.insert(gpu, {.name = fmt::format("gpu{}", host.gpus.size()), .bus_id = bus_id});
    if (Text name{}; nvml.call("nvmlDeviceGetName", handle, name.data(), unsigned{sizeof(name)}))
      gpu->model = name.data();
    read_pcie(nvml, handle, gpu->pcie);
    read_links(nvml, handle, *gpu);
    seen.push_back(bus_id);
  }
  // The others are not this job's, and nothing is known of their NVLinks.
  if (!seen.empty())
    std::erase_if(host.gpus, [&](const PciDevice& gpu) {
      return std::count(seen.begin(), seen.end(), gpu.bus_id) == 0;
    });
}

}  // namespace ringside
