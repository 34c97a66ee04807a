#include "bench/runtime/gpu_clocks.hpp"

#include <algorithm>

#include "bench/runtime/nvml_library.hpp"

namespace ringside {
namespace {

constexpr uint64_t kPowerCap = 0x4;
constexpr uint64_t kThermal = 0x20;

// NVML's other reasons are idleness, and clocks that somebody chose.
constexpr std::array<std::pair<uint64_t, const char*>, 5> kReasons{{{kPowerCap, "power_cap"},
                                                                    {0x8, "hardware_slowdown"},
                                                                    {kThermal, "thermal"},
                                                                    {0x40, "hardware_thermal"},
                                                                    {0x80, "power_brake"}}};

int lower_of(int a_mhz, int b_mhz) {
  return a_mhz == 0 || b_mhz == 0 ? a_mhz + b_mhz : std::min(a_mhz, b_mhz);
}

}  // namespace

GpuClocks::GpuClocks(const char* uuid) : nvml_(std::make_shared<const Nvml>()) {
  if (!nvml_->call("nvmlDeviceGetHandleByUUID", uuid, &gpu_)) nvml_.reset();
}

GpuClocks::ThrottledNs GpuClocks::throttled_ns() const {
  ThrottledNs all{};
  for (int policy = 0; nvml_ && policy < std::ssize(all); ++policy) {
    struct {
      uint64_t now_us;
      uint64_t throttled_ns;
    } counter{};  // nvmlViolationTime_t
    all[policy] = nvml_->call("nvmlDeviceGetViolationStatus", gpu_, policy, &counter) ? counter.throttled_ns
                                                                                      : UINT64_MAX;
  }
  return all;
}

void GpuClocks::begin_case() {
  record_ = {};
  before_ = throttled_ns();
}

void GpuClocks::read() {
  constexpr int kSmClock = 1;
  constexpr int kMemoryClock = 2;
  if (!nvml_) return;
  const auto mhz = [&](int clock) { return nvml_->number("nvmlDeviceGetClockInfo", 0, gpu_, clock); };
  record_.sm_mhz = lower_of(record_.sm_mhz, mhz(kSmClock));
  record_.memory_mhz = lower_of(record_.memory_mhz, mhz(kMemoryClock));
  if (uint64_t reasons = 0; nvml_->call("nvmlDeviceGetCurrentClocksThrottleReasons", gpu_, &reasons))
    record_.reasons |= reasons;
}

ClockRecord GpuClocks::end_case() {
  if (record_.sm_mhz == 0) read();
  const ThrottledNs after = throttled_ns();
  const auto grew = [&](size_t policy) {
    return after[policy] != UINT64_MAX && after[policy] > before_[policy];
  };
  record_.reasons |= (grew(0) ? kPowerCap : 0) | (grew(1) ? kThermal : 0);
  return record_;
}

std::optional<ClockResult> summarize_clocks(std::span<const ClockRecord> by_rank) {
  ClockResult result;
  for (int rank = 0; rank < std::ssize(by_rank); ++rank) {
    const ClockRecord& record = by_rank[rank];
    result.sm_mhz = lower_of(result.sm_mhz, record.sm_mhz);
    result.memory_mhz = lower_of(result.memory_mhz, record.memory_mhz);
    Throttling throttling{rank, record.sm_mhz, {}};
    for (const auto& [bit, name] : kReasons) {
      if ((record.reasons & bit) != 0) throttling.reasons.emplace_back(name);
    }
    if (!throttling.reasons.empty()) result.throttled.push_back(std::move(throttling));
  }
  if (result.sm_mhz == 0 && result.throttled.empty()) return {};
  return result;
}

}  // namespace ringside
