// Stands in for libnvidia-ml.so.1: three busy GPUs on an NVSwitch. The last has half its PCIe lanes and two
// links down. Asked for by UUID, a GPU's clocks are as $FAULT says:
//   hot     it is slowed down for heat
//   capped  it has met its power cap between any two readings, but never at one
#include <array>
#include <cstdint>
#include <cstdio>

#include "tests/shims/fault.hpp"

namespace {

int give(unsigned* place, unsigned value) {
  *place = value;
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return give(count, 3); }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, size_t* gpu) {
  *gpu = index;
  return 0;
}

int nvmlDeviceGetPciInfo_v3(size_t gpu, char* info) {
  constexpr size_t kBusIdOffset = 36;
  std::snprintf(info + kBusIdOffset, 32, "0000FFF0:%02zX:00.0", 0xA0 + gpu);
  return 0;
}

int nvmlDeviceGetHandleByUUID(const char* /*uuid*/, size_t* gpu) {
  return nvmlDeviceGetHandleByIndex_v2(0, gpu);
}

int nvmlDeviceGetClockInfo(size_t /*gpu*/, int clock, unsigned* mhz) {
  return give(mhz, clock == 2 ? 3200 : fault_is("hot") ? 990 : 1980);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(size_t /*gpu*/, uint64_t* reasons) {
  constexpr uint64_t kIdle = 0x1;
  *reasons = fault_is("hot") ? 0x40 : kIdle;
  return 0;
}

int nvmlDeviceGetViolationStatus(size_t /*gpu*/, int policy, std::array<uint64_t, 2>* counter) {
  static uint64_t capped_ns = 5000;
  if (fault_is("capped")) capped_ns += 1000;
  *counter = {0, policy == 0 ? capped_ns : 0};
  return 0;
}

int nvmlDeviceGetName(size_t /*gpu*/, char* name, unsigned length) {
  std::snprintf(name, length, "Fake GPU");
  return 0;
}

int nvmlDeviceGetCurrPcieLinkGeneration(size_t /*gpu*/, unsigned* value) { return give(value, 5); }
int nvmlDeviceGetMaxPcieLinkGeneration(size_t /*gpu*/, unsigned* value) { return give(value, 5); }
int nvmlDeviceGetCurrPcieLinkWidth(size_t gpu, unsigned* value) { return give(value, gpu == 2 ? 8 : 16); }
int nvmlDeviceGetMaxPcieLinkWidth(size_t /*gpu*/, unsigned* value) { return give(value, 16); }
int nvmlDeviceGetPerformanceState(size_t /*gpu*/, unsigned* value) { return give(value, 0); }
int nvmlDeviceGetNvLinkRemoteDeviceType(size_t /*gpu*/, unsigned /*link*/, unsigned* type) {
  return give(type, 2);
}

int nvmlDeviceGetNvLinkState(size_t gpu, unsigned link, unsigned* active) {
  return give(active, link < (gpu == 2 ? 16U : 18U) ? 1 : 0);
}
}
#pragma GCC visibility pop
