// A GPU's clocks during a case, and what held them down. Nothing polls while samples are taken: the driver's
// counters of time spent throttled cover what happens between two readings.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "bench/model/result.hpp"

namespace ringside {

class Nvml;

// Plain bytes, so that ranks can exchange it. A clock is 0 where it could not be read.
struct ClockRecord {
  int sm_mhz = 0;
  int memory_mhz = 0;
  uint64_t reasons = 0;  // NVML's bits
};

class GpuClocks {
 public:
  GpuClocks() = default;  // reads nothing
  explicit GpuClocks(const char* uuid);

  void begin_case();
  void read();
  ClockRecord end_case();  // the lowest clocks that were read, and every reason

 private:
  using ThrottledNs = std::array<uint64_t, 2>;  // by the power cap, and by heat

  [[nodiscard]] ThrottledNs throttled_ns() const;

  std::shared_ptr<const Nvml> nvml_;
  void* gpu_ = nullptr;
  ThrottledNs before_{};
  ClockRecord record_;
};

// Absent where no rank could read its clocks.
std::optional<ClockResult> summarize_clocks(std::span<const ClockRecord> by_rank);

}  // namespace ringside
