#include "bench/runtime/topology/probe.hpp"

#include <fmt/core.h>
#include <hwloc.h>
#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "bench/model/errors.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

using Tree = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>;

Tree new_tree() {
  hwloc_topology_t tree = nullptr;
  if (hwloc_topology_init(&tree) != 0) throw std::runtime_error("hwloc could not start");
  hwloc_topology_set_flags(tree, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);  // the host, not the job's share
  hwloc_topology_set_io_types_filter(tree, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  return {tree, hwloc_topology_destroy};
}

Bitmap bitmap_of(const std::string& list) {
  Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  hwloc_bitmap_list_sscanf(bitmap.get(), list.c_str());
  return bitmap;
}

std::string list_of(hwloc_const_bitmap_t bitmap) {
  std::string text(static_cast<size_t>(std::max(0, hwloc_bitmap_list_snprintf(nullptr, 0, bitmap))), ' ');
  hwloc_bitmap_list_snprintf(text.data(), text.size() + 1, bitmap);
  return text;
}

std::string info_of(hwloc_obj_t object, const char* name) {
  const char* value = object == nullptr ? nullptr : hwloc_obj_get_info_by_name(object, name);
  return value == nullptr ? "" : value;
}

std::string bus_id_of(hwloc_obj_t object) {
  const auto& pci = object->attr->pcidev;  // a bridge's attributes begin with the same
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func);
}

// Below the root port, a switch shows as two bridges: its upstream port, and one of its downstream ports.
void add_switches_above(hwloc_obj_t object, PciDevice& device) {
  std::vector<hwloc_obj_t> bridges;
  for (hwloc_obj_t up = object->parent; up->type == HWLOC_OBJ_BRIDGE; up = up->parent) {
    if (up->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI) bridges.insert(bridges.begin(), up);
  }
  for (size_t i = 1; i < bridges.size(); i += 2) {
    add_switch(device, bus_id_of(bridges[i]), bridges[i]->attr->bridge.upstream.pci.linkspeed);
  }
}

// NCCL knows a NIC by its RDMA name, where it has one.
void add_port(hwloc_obj_t object, PciDevice& nic) {
  for (hwloc_obj_t child = object->io_first_child; child != nullptr; child = child->next_sibling) {
    if (child->type != HWLOC_OBJ_OS_DEVICE || child->name == nullptr) continue;
    if (child->attr->osdev.type == HWLOC_OBJ_OSDEV_NETWORK) nic.name = child->name;
    if (child->attr->osdev.type != HWLOC_OBJ_OSDEV_OPENFABRICS) continue;
    constexpr std::string_view kActive = "4";
    nic.name = child->name;
    if (const std::string state = info_of(child, "Port1State"); !state.empty())
      nic.port_up = state == kActive;
    return;
  }
}

void add_device(hwloc_topology_t tree, hwloc_obj_t object, HostTopology& host) {
  const auto& pci = object->attr->pcidev;
  // By number, since names depend on the age of each host's list of them.
  PciDevice device{.model = pci_model(pci.vendor_id, pci.device_id),
                   .bus_id = bus_id_of(object),
                   .numa = hwloc_bitmap_first(hwloc_get_non_io_ancestor_obj(tree, object)->nodeset),
                   .pcie = {.gb_s = pci.linkspeed}};
  add_switches_above(object, device);
  const PciKind kind = pci_kind(pci.class_id, pci.vendor_id);
  if (kind == PciKind::Gpu) {
    constexpr float kRestingGbS = 4;  // Gen1 x16, which says nothing of the link at work
    if (pci.linkspeed == kRestingGbS) device.pcie = {};
    device.name = fmt::format("gpu{}", host.gpus.size());
    device.links_known = false;
    host.gpus.push_back(std::move(device));
  } else if (kind == PciKind::Nic) {
    device.name = fmt::format("nic{}", host.nics.size());
    device.variant = pci_variant(pci.class_id, pci.subvendor_id, pci.subdevice_id);
    add_port(object, device);
    host.nics.push_back(std::move(device));
  }
}

HostTopology host_of(hwloc_topology_t tree) {
  hwloc_obj_t root = hwloc_get_root_obj(tree);
  const auto count = [&](hwloc_obj_type_t type) { return int64_t{hwloc_get_nbobjs_by_type(tree, type)}; };
  // To two digits, since firmware keeps back a little more on one host than on the next.
  const double memory_gib =
      std::stod(fmt::format("{:.2g}", static_cast<double>(root->total_memory) / (1 << 30)));
  HostTopology host{
      .name = info_of(root, "HostName"),
      .summary = {{"cpu", info_of(hwloc_get_obj_by_type(tree, HWLOC_OBJ_PACKAGE, 0), "CPUModel")},
                  {"sockets", count(HWLOC_OBJ_PACKAGE)},
                  {"cores", count(HWLOC_OBJ_CORE)},
                  {"threads", count(HWLOC_OBJ_PU)},
                  {"memory_gib", static_cast<int64_t>(memory_gib)}}};
  if (const std::string bios = info_of(root, "DMIBIOSVersion"); !bios.empty())
    host.summary.emplace_back("bios", bios);
  for (hwloc_obj_t node = nullptr;
       (node = hwloc_get_next_obj_by_type(tree, HWLOC_OBJ_NUMANODE, node)) != nullptr;)
    host.numa_nodes.push_back({static_cast<int>(node->os_index), list_of(node->cpuset)});
  for (hwloc_obj_t device = nullptr; (device = hwloc_get_next_pcidev(tree, device)) != nullptr;)
    add_device(tree, device, host);
  host.partial = hwloc_get_next_pcidev(tree, nullptr) == nullptr;  // as from lstopo --no-io, or in a sandbox
  return host;
}

void read_pcie(PciDevice& device, bool may_idle) {
  const std::string folder = "/sys/bus/pci/devices/" + device.bus_id;
  const int generation = pcie_generation(first_in(folder + "/current_link_speed"));
  if (generation == 0) return;
  const int width = first_in<int>(folder + "/current_link_width");
  device.pcie = {generation,
                 width,
                 pcie_generation(first_in(folder + "/max_link_speed")),
                 first_in<int>(folder + "/max_link_width"),
                 pcie_gb_s(generation, width),
                 may_idle};
}

// GPUDirect RDMA needs one of these, unless it goes through DMA-BUF.
std::string peer_memory_module() {
  for (const char* module : {"nvidia_peermem", "nv_peer_mem"}) {
    if (std::ifstream(std::string("/sys/module/") + module + "/initstate")) return module;
  }
  return "not loaded";
}

// Of the format, from <topology version="3.0">. Zero where it is not stated.
unsigned format_version(const std::string& text) {
  constexpr std::string_view kAttribute = "version=";
  const size_t tag = text.find("<topology");
  const size_t tag_end = text.find('>', tag);
  const size_t attribute = text.find(kAttribute, tag);
  if (tag_end == std::string::npos || attribute > tag_end) return 0;
  return std::strtoul(text.c_str() + attribute + kAttribute.size() + 1, nullptr, 10);
}

}  // namespace

HostTopology probe_host() {
  const Tree tree = new_tree();
  // These would open the GPUs, or a display, only to name them.
  for (const char* component : {"cuda", "nvml", "opencl", "rsmi", "levelzero", "gl"})
    hwloc_topology_set_components(tree.get(), HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
  if (hwloc_topology_load(tree.get()) != 0)
    throw std::runtime_error("hwloc could not read this host's topology");
  HostTopology host = host_of(tree.get());
  for (PciDevice& gpu : host.gpus) read_pcie(gpu, true);
  for (PciDevice& nic : host.nics) {
    read_pcie(nic, false);
    if (nic.port_up == false) continue;  // Linux gives it a rate all the same
    nic.speed_gbit_s = std::max({0.0, first_in<double>("/sys/class/infiniband/" + nic.name + "/ports/1/rate"),
                                 first_in<double>("/sys/class/net/" + nic.name + "/speed") / 1000});
  }
  if (std::ranges::any_of(host.gpus, has_nvidia_ids))
    host.summary.emplace_back("peer_memory", peer_memory_module());
  return host;
}

HostTopology parse_hwloc_topology(const std::string& text, const std::string& source) {
  const Tree tree = new_tree();
  if (hwloc_topology_set_xmlbuffer(tree.get(), text.c_str(), static_cast<int>(text.size()) + 1) != 0 ||
      hwloc_topology_load(tree.get()) != 0) {
    if (const unsigned version = format_version(text); version > hwloc_get_api_version() >> 16) {
      throw InputError(
          "{} is in the format of hwloc {}, which is newer than this build's hwloc {}; write it "
          "with `lstopo --of v2xml`",
          source, version, HWLOC_VERSION);
    }
    throw InputError("hwloc {} cannot read {}; HWLOC_XML_VERBOSE=1 shows why", HWLOC_VERSION, source);
  }
  return host_of(tree.get());
}

std::string own_cpus() {
  const Bitmap cpus = bitmap_of("");
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return {};
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) hwloc_bitmap_set(cpus.get(), cpu);
  }
  return list_of(cpus.get());
}

void move_near_gpu(const std::string& bus_id, const std::string& root) {
  const Bitmap near =
      bitmap_of(first_in(root + "/sys/bus/pci/devices/" + canonical_bus_id(bus_id) + "/local_cpulist"));
  cpu_set_t cpus{};
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (hwloc_bitmap_isset(near.get(), cpu) != 0) CPU_SET(cpu, &cpus);
  }
  std::error_code no_proc;
  for (const std::filesystem::path& thread : std::filesystem::directory_iterator("/proc/self/task", no_proc))
    sched_setaffinity(std::stoi(thread.filename()), sizeof cpus, &cpus);
}

std::vector<int> numa_nodes_of(const std::string& cpus, const HostTopology& host) {
  std::vector<int> nodes;
  for (const NumaNode& node : host.numa_nodes) {
    if (hwloc_bitmap_intersects(bitmap_of(cpus).get(), bitmap_of(node.cpus).get()) != 0)
      nodes.push_back(node.id);
  }
  return nodes;
}

}  // namespace ringside
