#include "bench/job/stages.hpp"

#include <fmt/format.h>

#include "bench/analysis/cluster/paths.hpp"
#include "bench/formats/escape.hpp"

namespace ringside {
namespace {

std::string pcie_text(const PcieLink& link) {
  if (link.max_generation == 0) return describe(link);
  const bool resting = link.may_idle && link.generation < link.max_generation;
  return fmt::format("{} of Gen{} x{}{}", describe(link), link.max_generation, link.max_width,
                     resting ? " (idle)" : "");
}

std::string links_text(const PciDevice& gpu) {
  if (!gpu.links_known) return "not checked";
  return link_count(gpu) > 0 ? fmt::format("{} NVL", link_count(gpu)) : "-";
}

TextRows device_rows(const HostTopology& host) {
  TextRows rows{{"device", "bus id", "model", "NUMA", "PCIe", "links", "nearest NIC"}};
  const auto add = [&](const PciDevice& device, const std::string& links, const std::string& nearest) {
    rows.push_back({device.name, device.bus_id, device.model, std::to_string(device.numa),
                    pcie_text(device.pcie), links, nearest});
  };
  for (const PciDevice& gpu : host.gpus) {
    const std::vector<const PciDevice*> nics = nearest_nics(host, gpu);
    std::vector<std::string> names;
    for (const PciDevice* nic : nics) names.push_back(nic->name);
    add(gpu, links_text(gpu),
        nics.empty() ? "-" : fmt::format("{} ({})", fmt::join(names, ","), path_between(gpu, *nics[0])));
  }
  for (const PciDevice& nic : host.nics)
    add(nic, describe_port(nic).empty() ? "unknown" : describe_port(nic), "");
  for (const PciDevice& device : host.unknown_devices) add(device, "unknown", "");
  return rows;
}

TextRows path_rows(const HostTopology& host) {
  std::vector<const PciDevice*> devices;
  for (const PciDevice& gpu : host.gpus) devices.push_back(&gpu);
  for (const PciDevice& nic : host.nics) devices.push_back(&nic);
  TextRows rows{{"path"}};
  for (const PciDevice* from : devices) {
    rows[0].push_back(from->name);
    rows.push_back({from->name});
    for (const PciDevice* to : devices) rows.back().push_back(from == to ? "-" : path_between(*from, *to));
  }
  return rows;
}

TextRows rank_rows(const HostTopology& host) {
  TextRows rows{{"rank", "CPUs", "NUMA", "GPU"}};
  for (const RankPlace& place : host.ranks) {
    const PciDevice* gpu = find_gpu(host, place.gpu);
    rows.push_back({std::to_string(place.rank), place.cpus.empty() ? "-" : place.cpus,
                    place.numa.empty() ? "-" : fmt::format("{}", fmt::join(place.numa, ",")),
                    gpu == nullptr ? "-" : gpu->name});
  }
  return rows;
}

}  // namespace

std::string topology_table(const HostTopology& host) {
  std::string text = "host " + plain_text(host.name);
  text += host.alike.empty() ? "\n" : fmt::format(", and {} more like it\n", host.alike.size());
  TextRows summary;
  for (const auto& [name, value] : host.summary) summary.push_back({name, to_text(value)});
  text += aligned(summary);
  for (const TextRows& rows : {device_rows(host), path_rows(host), rank_rows(host)}) {
    if (rows.size() > 1) text += aligned(rows);
  }
  return text;
}

}  // namespace ringside
