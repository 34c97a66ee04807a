// The counters of errors that GPUs and NICs keep, and how far they have risen.
#pragma once

#include <map>

#include "bench/model/acceptance.hpp"

namespace ringside {

// The counters that one GPU has, or one host's NICs. Each has its value in `after`.
struct CounterReading {
  std::vector<ErrorCounter> counters;
  std::map<std::string, int64_t> sent_bytes;  // by Ethernet interface
  bool lacks_some = false;                    // an RDMA NIC has none that is known
};

CounterReading read_gpu_counters(const char* uuid);
CounterReading read_nic_counters(const std::string& root = "");  // `root` holds /sys

// Absent where nothing was read that tells of the device, or of the NICs that carried the job's traffic.
// An Ethernet interface that sent next to nothing is not the job's, and its errors are left out.
std::optional<std::vector<ErrorCounter>> raised_counters(const CounterReading& before,
                                                         const CounterReading& after);

class Machine;

// A GPU's lowest rank reads its counters, and a host's lowest those of its NICs.
class ErrorWatch {
 public:
  explicit ErrorWatch(const Machine& machine);

  // Collective. What has risen since this was made, on rank 0.
  [[nodiscard]] ErrorCounts gather() const;

 private:
  [[nodiscard]] CounterReading read_own_gpu() const;
  [[nodiscard]] CounterReading read_own_nics() const;

  const Machine& machine_;
  CounterReading gpu_before_;
  CounterReading nics_before_;
};

}  // namespace ringside
