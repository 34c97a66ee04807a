#include "bench/runtime/topology/driver_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace ringside {
namespace {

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
