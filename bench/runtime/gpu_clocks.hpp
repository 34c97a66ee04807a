// A GPU's clocks during a case, and what held them down. Nothing polls while samples are taken: the driver's
// counters of time spent throttled cover what happens between two readings.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>

#include "bench/model/result.hpp"

namespace ringside {

class Nvml;

// Plain bytes, so that ranks can exchange it. A clock is 0 where it could not be read.
struct ClockRecord {
  int sm_mhz = 0;
  int memory_mhz = 0;
  uint64_t reasons = 0;  // NVML's bits
  bool unread = false;   // the rank answers for a GPU, and the driver did not say whether it was throttled
};

class GpuClocks {
 public:
  GpuClocks() = default;  // reads nothing
  explicit GpuClocks(const char* uuid);

  void begin_case();
  void read();
  ClockRecord end_case();  // the lowest clocks that were read, and every reason

 private:
  using ThrottledNs = std::array<std::optional<uint64_t>, 5>;  // one for each of the driver's counters

  [[nodiscard]] ThrottledNs throttled_ns() const;

  std::shared_ptr<const Nvml> nvml_;
  void* gpu_ = nullptr;  // null where NVML does not know it
  bool reasons_read_ = false;
  ThrottledNs before_{};
  ClockRecord record_;
};

// Absent where no rank answers for a GPU.
std::optional<ClockResult> summarize_clocks(std::span<const ClockRecord> by_rank);

}  // namespace ringside
