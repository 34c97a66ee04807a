#include "bench/runtime/topology/probe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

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

constexpr int kUnread = -1;

PcieLink pcie_of(const Nvml& nvml, Handle handle) {
  constexpr int kSlowestWorkingState = 2;  // P0 to P2
  const int state = nvml.number("nvmlDeviceGetPerformanceState", kUnread, handle);
  return {.generation = nvml.number("nvmlDeviceGetCurrPcieLinkGeneration", 0, handle),
          .width = nvml.number("nvmlDeviceGetCurrPcieLinkWidth", 0, handle),
          .max_generation = nvml.number("nvmlDeviceGetMaxPcieLinkGeneration", 0, handle),
          .max_width = nvml.number("nvmlDeviceGetMaxPcieLinkWidth", 0, handle),
          .may_idle = state == kUnread || state > kSlowestWorkingState};
}

void read_links(const Nvml& nvml, Handle handle, PciDevice& gpu) {
  constexpr unsigned kMostLinks = 36;
  constexpr int kRemoteGpu = 0;
  constexpr int kNoSuchLink = 2;   // NVML_ERROR_INVALID_ARGUMENT
  constexpr int kHasNoNvLink = 3;  // NVML_ERROR_NOT_SUPPORTED
  for (unsigned link = 0; link < kMostLinks; ++link) {
    unsigned active = 0;
    const int status = nvml.status_of("nvmlDeviceGetNvLinkState", handle, link, &active);
    if (status == kNoSuchLink || status == kHasNoNvLink) continue;
    if (status != Nvml::kSuccess) {
      gpu.links.clear();
      gpu.links_known = false;
      return;
    }
    if (active != 1) continue;
    PciInfo remote{};
    const bool direct =
        nvml.number("nvmlDeviceGetNvLinkRemoteDeviceType", kRemoteGpu, handle, link) == kRemoteGpu &&
        nvml.call("nvmlDeviceGetNvLinkRemotePciInfo_v2", handle, link, &remote);
    add_links(gpu, direct ? canonical_bus_id(remote.bus_id.data()) : kLinkSwitch, 1);
  }
}

// A handle may be given for a GPU that no longer answers, which only a question shows.
int open_gpu_handle(const Nvml& nvml, unsigned index, Handle& handle) {
  const int opened = nvml.status_of("nvmlDeviceGetHandleByIndex_v2", index, &handle);
  if (opened != Nvml::kSuccess) return opened;
  unsigned state = 0;
  const int asked = nvml.status_of("nvmlDeviceGetPerformanceState", handle, &state);
  return asked == Nvml::kGpuIsLost || asked == Nvml::kResetRequired ? asked : Nvml::kSuccess;
}

// What the driver does not say of a link stays as Linux gave it.
void add_pcie(PcieLink& link, const PcieLink& told) {
  if (told.generation > 0) link.generation = told.generation;
  if (told.width > 0) link.width = told.width;
  if (told.max_generation > 0) link.max_generation = told.max_generation;
  link.max_width = std::max(link.max_width, told.max_width);
  link.gb_s = pcie_gb_s(link.generation, link.width);
  link.may_idle = told.may_idle;
}

void add_gpu(HostTopology& host, const PciDevice& told) {
  auto gpu =
      told.bus_id.empty() ? host.gpus.end() : std::ranges::find(host.gpus, told.bus_id, &PciDevice::bus_id);
  if (gpu == host.gpus.end())
    gpu = host.gpus.insert(gpu, {.name = fmt::format("gpu{}", host.gpus.size()), .bus_id = told.bus_id});
  if (!told.model.empty()) gpu->model = told.model;
  add_pcie(gpu->pcie, told.pcie);
  gpu->links = told.links;
  gpu->links_known = told.links_known;
}

bool hides_bus_ids(const DriverReport& report) {
  return std::ranges::any_of(report.gpus, [](const PciDevice& gpu) { return gpu.bus_id.empty(); });
}

}  // namespace

DriverView::DriverView() {
  unsigned count = 0;
  int status = nvml_.start_status();
  if (status == Nvml::kSuccess) status = nvml_.status_of("nvmlDeviceGetCount_v2", &count);
  if (status == Nvml::kSuccess) {
    for (unsigned index = 0; index < count; ++index) list_gpu(index);
    if (handles_.empty())
      listed_.absence = "it shows no GPU: the job was given none, or none could be started";
  } else if (status == Nvml::kLibraryNotFound || status == Nvml::kDriverNotLoaded) {
    listed_.absence = "it is missing: " + nvml_.error_text(status);
  } else {
    listed_.fault = "it does not start: " + nvml_.error_text(status);
  }
}

void DriverView::list_gpu(unsigned index) {
  Handle handle = nullptr;
  const int status = open_gpu_handle(nvml_, index, handle);
  if (status == Nvml::kNoPermission) return;  // another job's
  if (status != Nvml::kSuccess) {
    listed_.fault = "a GPU does not answer: " + nvml_.error_text(status);
    return;
  }
  PciInfo pci{};  // a sandbox may keep it back
  nvml_.call("nvmlDeviceGetPciInfo_v3", handle, &pci);
  Text uuid{};
  const bool named = nvml_.call("nvmlDeviceGetUUID", handle, uuid.data(), unsigned{sizeof(uuid)});
  const std::string bus_id = canonical_bus_id(pci.bus_id.data());
  const std::string otherwise = bus_id.empty() ? std::to_string(index) : bus_id;
  listed_.gpus.push_back({.name = named ? uuid.data() : otherwise, .bus_id = bus_id});
  handles_.push_back(handle);
}

size_t DriverView::fingerprint() const {
  std::string text = listed_.fault + listed_.absence;
  for (const PciDevice& gpu : listed_.gpus) text += gpu.name + ' ';
  return std::hash<std::string>()(text);
}

DriverReport DriverView::report() const {
  DriverReport report = listed_;
  for (size_t i = 0; i < handles_.size(); ++i) {
    PciDevice& gpu = report.gpus[i];
    if (Text name{}; nvml_.call("nvmlDeviceGetName", handles_[i], name.data(), unsigned{sizeof(name)}))
      gpu.model = name.data();
    gpu.pcie = pcie_of(nvml_, handles_[i]);
    read_links(nvml_, handles_[i], gpu);
  }
  return report;
}

void add_driver_reports(HostTopology& host, std::span<const DriverReport> reports) {
  // In a sandbox that hides them, the driver's GPUs cannot be matched with hwloc's, and would count twice.
  if (std::ranges::any_of(reports, hides_bus_ids)) host.gpus.clear();
  std::set<std::string> uuids;
  std::set<std::string> faults;
  std::set<std::string> absences;
  for (const DriverReport& report : reports) {
    for (const PciDevice& gpu : report.gpus) {
      if (uuids.insert(gpu.name).second) add_gpu(host, gpu);
    }
    if (!report.fault.empty()) faults.insert(report.fault);
    if (!report.absence.empty()) absences.insert(report.absence);
  }
  if (uuids.empty() && faults.empty() && std::ranges::any_of(host.gpus, has_nvidia_ids)) faults = absences;
  host.driver_fault = fmt::format("{}", fmt::join(faults, "; "));
}

}  // namespace ringside
