#include "bench/runtime/gpu_clocks.hpp"

#include <algorithm>

#include "bench/runtime/nvml_library.hpp"

namespace ringside {
namespace {

constexpr uint64_t kPowerCap = 0x4;
constexpr uint64_t kThermal = 0x20;
constexpr uint64_t kHardwareThermal = 0x40;
constexpr uint64_t kPowerBrake = 0x80;

// NVML's other reasons are idleness, and clocks that somebody chose.
constexpr std::array<std::pair<uint64_t, const char*>, 5> kReasons{{{kPowerCap, "power_cap"},
                                                                    {0x8, "hardware_slowdown"},
                                                                    {kThermal, "thermal"},
                                                                    {kHardwareThermal, "hardware_thermal"},
                                                                    {kPowerBrake, "power_brake"}}};

// The fields of nvmlDeviceGetFieldValues that count nanoseconds spent throttled, and the reason of each.
struct Counter {
  unsigned field;
  uint64_t reason;
};
constexpr std::array<Counter, 5> kCounters{{{74, kPowerCap},
                                            {75, kThermal},  // for drivers that lack the next three
                                            {269, kThermal},
                                            {270, kHardwareThermal},
                                            {271, kPowerBrake}}};

int lower_of(int a_mhz, int b_mhz) {
  return a_mhz == 0 || b_mhz == 0 ? a_mhz + b_mhz : std::min(a_mhz, b_mhz);
}

}  // namespace

GpuClocks::GpuClocks(const char* uuid) : nvml_(std::make_shared<const Nvml>()) {
  if (!nvml_->call("nvmlDeviceGetHandleByUUID", uuid, &gpu_)) gpu_ = nullptr;
}

GpuClocks::ThrottledNs GpuClocks::throttled_ns() const {
  static_assert(kCounters.size() == std::tuple_size_v<ThrottledNs>);
  ThrottledNs all;
  for (size_t i = 0; gpu_ != nullptr && i < all.size(); ++i) all[i] = nvml_->field(gpu_, kCounters[i].field);
  return all;
}

void GpuClocks::begin_case() {
  record_ = {};
  reasons_read_ = false;
  before_ = throttled_ns();
}

void GpuClocks::read() {
  constexpr int kSmClock = 1;
  constexpr int kMemoryClock = 2;
  if (gpu_ == nullptr) return;
  const auto mhz = [&](int clock) { return nvml_->number("nvmlDeviceGetClockInfo", 0, gpu_, clock); };
  record_.sm_mhz = lower_of(record_.sm_mhz, mhz(kSmClock));
  record_.memory_mhz = lower_of(record_.memory_mhz, mhz(kMemoryClock));
  // The drivers of CUDA 12.0 have the call only under its earlier name.
  uint64_t reasons = 0;
  if (nvml_->call("nvmlDeviceGetCurrentClocksEventReasons", gpu_, &reasons) ||
      nvml_->call("nvmlDeviceGetCurrentClocksThrottleReasons", gpu_, &reasons)) {
    record_.reasons |= reasons;
    reasons_read_ = true;
  }
}

ClockRecord GpuClocks::end_case() {
  if (record_.sm_mhz == 0) read();
  const ThrottledNs after = throttled_ns();
  bool counted = false;
  for (size_t i = 0; i < after.size(); ++i) {
    if (!before_[i] || !after[i]) continue;
    counted = true;
    if (after[i] > before_[i]) record_.reasons |= kCounters[i].reason;
  }
  record_.unread = nvml_ != nullptr && !(reasons_read_ && counted);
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
    if (record.unread && throttling.reasons.empty()) result.throttling_unknown.push_back(rank);
    if (!throttling.reasons.empty()) result.throttled.push_back(std::move(throttling));
  }
  if (result.sm_mhz == 0 && result.throttled.empty() && result.throttling_unknown.empty()) return {};
  return result;
}

}  // namespace ringside
