// What figures are judged by: what hardware should give, what was bought, and the loss that counts as slow.
// The members have the names of the files' keys, which docs/expected.md and facts.json define.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ringside {

// A kind of link between the GPUs of a host.
struct LinkKind {
  std::string name;
  double gb_s = 0;  // that a ring reaches over one link
  double ramp_mib = 5;
  double own_part = 0;
  double own_part_all_to_all = 0;
  double multicast_gain = 0;  // 0 where it has no multicast
  double multicast_ramp_mib = 5;
  bool one_to_each_peer = false;
};

// A number is 0 where it is not known.
struct GpuModel {
  std::string id;
  std::vector<std::string> names;  // parts of what a driver calls it
  std::string link;                // empty for a card that has only PCIe
  int links = 0;
  bool boards_of_four = false;  // it also comes on boards of four that have no switch
  int gpus_per_host = 8;
  int gpus_per_rack = 0;  // that its links can join across hosts
  int pcie_generation = 0;
  int host_pcie_generation = 0;  // where the way to the CPUs is older than that to the NICs
  double memory_gb_s = 0;
  double gemm_tflop_s = 0;
};

// What healthy machines reach of each rating.
struct Shares {
  double nic = 0;
  double pair = 0;
  double pcie = 0;
  double pcie_pair = 0;
  double pcie_ring = 0;
  double memory = 0;
  double gemm = 0;
};

struct Hardware {
  Shares shares;
  std::vector<LinkKind> links;
  std::vector<GpuModel> gpus;
};

// What was bought.
struct Spec {
  std::optional<std::string> gpu;
  std::optional<int> hosts;
  std::optional<int> gpus_per_host;
  std::optional<int> nics_per_host;
  std::optional<double> nic_gbit_s;
  std::optional<int> gpus_per_nvlink_domain;

  bool operator==(const Spec&) const = default;
};

// The least loss of rate that counts as slow. A user's --threshold sets both.
struct Threshold {
  double share = 0.1;
  double steady_share = 0.04;  // of a host or NIC that loses it in all of its results, where noise allows

  bool operator==(const Threshold&) const = default;
};

struct Criteria {
  Hardware hardware;
  Spec spec;
  Threshold threshold;
};

// By the longest of the models' names that is part of `device_name`. Null where there is none.
const GpuModel* model_of_device(const Hardware& hardware, const std::string& device_name);

// The models that a spec's `gpu` may stand for, the likeliest first: "h100" is any whose id begins so.
std::vector<const GpuModel*> models_named(const Hardware& hardware, const std::string& name);

}  // namespace ringside
