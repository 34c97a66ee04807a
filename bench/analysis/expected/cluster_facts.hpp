// What is known of the machine that a run measured: from the spec, or else from the run's probe or a log's
// device lines.
#pragma once

#include "bench/model/case.hpp"
#include "bench/model/criteria.hpp"
#include "bench/model/result.hpp"

namespace ringside {

// It points into the criteria. A number is 0 where it is not known.
struct ClusterFacts {
  Shares shares;
  std::string device_name;        // empty where the run names no GPU, or several kinds
  const GpuModel* gpu = nullptr;  // what was bought, or else what was found
  const LinkKind* link = nullptr;
  bool shared_gpu = false;
  bool wiring_known = false;   // whether the GPUs' links go to a switch
  int links_to_each_peer = 0;  // where the probe found the GPUs joined without a switch
  int pcie_generation = 0;
  int gpus_per_host = 0;
  int gpus_per_nvlink_domain = 0;
  int nics = 0;
  double nic_gbit_s = 0;
  bool nic_rate_is_from_spec = false;
  std::vector<int> host_of_rank;  // empty where the placement is not known
};

ClusterFacts facts_of(const RunInfo& run, const Criteria& criteria);

// How the ranks of one group lie over the hosts.
struct Spread {
  int ranks = 0;
  int hosts = 0;
  int per_host = 0;       // of the group, on the host that has the fewest
  int busy_per_host = 0;  // of all the groups, which share the host's NICs
  bool even = true;
};

// Of rank 0's group. The placement must be known.
Spread spread_of(const ClusterFacts& facts, const Grouping& grouping);

}  // namespace ringside
