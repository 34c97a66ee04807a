// What is in a host, and how it is connected. These values map one to one onto topology.json.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/model/fields.hpp"

namespace ringside {

// Zero where it is not known.
struct PcieLink {
  int generation = 0;
  int width = 0;
  int max_generation = 0;
  int max_width = 0;
  double gb_s = 0;
  bool may_idle = false;  // a GPU at rest lowers its generation to save power
};

inline constexpr const char* kLinkSwitch = "switch";
inline constexpr const char* kLinkCpu = "cpu";

// In place of a model: the source gives no ids, or the interface has no PCI device.
inline constexpr const char* kUnknownModel = "unknown model";
inline constexpr const char* kVirtualModel = "virtual";

// NVLinks, or AMD's xGMI links.
struct GpuLinks {
  std::string target;  // a bus id, kLinkSwitch or kLinkCpu
  int count = 0;
};

struct PciDevice {
  std::string name;  // gpu0, mlx5_0
  std::string model;
  std::string bus_id;
  int numa = 0;
  std::vector<std::string> switches;  // the PCIe switches above it, from the CPU down
  double uplink_gb_s = 0;             // the slowest of those switches' links towards the CPU
  PcieLink pcie;
  double speed_gbit_s = 0;  // of a NIC's port
  std::vector<GpuLinks> links;
  bool links_known = true;  // false for a GPU whose links no driver or file has told of
  std::string variant;      // tells apart the cards that carry one model of chip
  std::optional<bool> port_up;
  std::optional<bool> gpu_direct;  // whether NCCL found that it can do GPUDirect RDMA
};

struct RankPlace {
  int rank = 0;
  std::string cpus;       // "0-7,64-71"
  std::vector<int> numa;  // the nodes that those CPUs belong to
  std::string gpu;        // a bus id
};

struct NumaNode {
  int id = 0;
  std::string cpus;
};

struct HostTopology {
  std::string name;
  std::vector<std::string> alike;  // in a run's report: the other hosts with the same summary
  Fields summary;                  // what hosts of one kind have in common, versions included
  std::vector<NumaNode> numa_nodes;
  std::vector<PciDevice> gpus;
  std::vector<PciDevice> nics;
  std::vector<RankPlace> ranks;
  std::vector<PciDevice> unknown_devices;  // of which the file does not say whether they are GPUs or NICs
  bool partial = false;                    // the host may have devices that are not listed
  std::string driver_fault;                // what is wrong with NVIDIA's driver, if anything
};

using Topology = std::vector<HostTopology>;

// From a rate as Linux and NCCL write it, such as "32.0 GT/s PCIe". Zero for any other text.
int pcie_generation(const std::string& rate);
double pcie_gb_s(int generation, int width);

// "0000:1b:00.0" from any spelling of it, such as CUDA's and NVML's "00000000:1B:00.0".
std::string canonical_bus_id(const std::string& text);

enum class PciKind : uint8_t { Other, Gpu, Nic };
PciKind pci_kind(unsigned class_id, unsigned vendor_id);  // the class without its programming interface

// "10de:2330", or kUnknownModel where either id is 0.
std::string pci_model(unsigned vendor_id, unsigned device_id);
std::string pci_variant(unsigned class_id, unsigned subsystem_vendor_id, unsigned subsystem_id);
bool has_model(const PciDevice& device);
bool has_nvidia_ids(const PciDevice& device);

// Puts the device under one more switch. An unknown rate is 0.
void add_switch(PciDevice& device, const std::string& bus_id, double uplink_gb_s);

// Adds to the links that the GPU has to `target`.
void add_links(PciDevice& gpu, const std::string& target, int count);

}  // namespace ringside
