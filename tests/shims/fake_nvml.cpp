// Stands in for libnvidia-ml.so.1: three busy GPUs on an NVSwitch. The last has half its PCIe lanes and two
// links down.
#include <cstdio>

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
