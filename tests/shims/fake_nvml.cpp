// Stands in for libnvidia-ml.so.1: three busy GPUs on an NVSwitch. The last has half its PCIe lanes and two
// links down. $FAULT may say:
//   hot         a GPU is slowed down for heat
//   capped      it has met its power cap between any two readings, but never at one
//   braked      the same for the power brake
//   replaying   its PCIe link replays between any two readings
//   ecc         it has had an uncorrected ECC error
//   mute        the driver gives clocks, and nothing about throttling
//   own_gpu     a rank sees only the GPU of its own number, as under srun --gpus-per-task=1
//   no_gpu      no rank sees any
//   lost        the second GPU has fallen off the bus
//   mismatch    the library and the kernel's module are of different versions
//   not_loaded  there is no module
// With DRIVER=12.0, it lacks the calls and fields that came later.
#include <cstdint>
#include <cstdio>
#include <span>

#include "tests/shims/fault.hpp"

namespace {

constexpr int kInvalidArgument = 2;
constexpr int kNotSupported = 3;
constexpr int kDriverNotLoaded = 9;
constexpr int kFunctionNotFound = 13;
constexpr int kGpuIsLost = 15;
constexpr int kVersionMismatch = 18;

// nvmlFieldValue_t
struct FieldValue {
  unsigned field;
  unsigned scope;
  int64_t timestamp_us;
  int64_t latency_us;
  int type;
  int status;
  uint64_t value;
};

// The handle of the first GPU; the others follow it.
constexpr size_t kFirst = 1;

bool is_old() { return fault_is("12.0", "DRIVER"); }

size_t own_rank() {
  const char* rank = std::getenv("OMPI_COMM_WORLD_RANK");
  if (rank == nullptr) rank = std::getenv("PMI_RANK");
  return rank == nullptr ? 0 : std::strtoul(rank, nullptr, 10);
}

int give_reasons(uint64_t* reasons) {
  constexpr uint64_t kIdle = 0x1;
  *reasons = fault_is("hot") ? 0x40 : kIdle;
  return fault_is("mute") ? kNotSupported : 0;
}

int give(unsigned* place, unsigned value) {
  *place = value;
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int nvmlInit_v2() {
  if (fault_is("mismatch")) return kVersionMismatch;
  return fault_is("not_loaded") ? kDriverNotLoaded : 0;
}

const char* nvmlErrorString(int status) {
  if (status == kVersionMismatch) return "versions differ";
  return status == kGpuIsLost ? "GPU is lost" : "not loaded";
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  if (fault_is("no_gpu")) return give(count, 0);
  return give(count, fault_is("own_gpu") ? 1 : 3);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, size_t* gpu) {
  *gpu = kFirst + (fault_is("own_gpu") ? own_rank() : index);
  return fault_is("lost") && index == 1 ? kGpuIsLost : 0;
}

int nvmlDeviceGetUUID(size_t gpu, char* uuid, unsigned length) {
  std::snprintf(uuid, length, "GPU-%zu", gpu);
  return 0;
}

int nvmlDeviceGetPciInfo_v3(size_t gpu, char* info) {
  constexpr size_t kBusIdOffset = 36;
  std::snprintf(info + kBusIdOffset, 32, "0000FFF0:%02zX:00.0", 0xA0 + gpu - kFirst);
  return 0;
}

int nvmlDeviceGetHandleByUUID(const char* /*uuid*/, size_t* gpu) {
  return fault_is("lost") ? kGpuIsLost : nvmlDeviceGetHandleByIndex_v2(0, gpu);
}

int nvmlDeviceGetClockInfo(size_t /*gpu*/, int clock, unsigned* mhz) {
  return give(mhz, clock == 2 ? 3200 : fault_is("hot") ? 990 : 1980);
}

int nvmlDeviceGetCurrentClocksEventReasons(size_t /*gpu*/, uint64_t* reasons) {
  return is_old() ? kFunctionNotFound : give_reasons(reasons);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(size_t /*gpu*/, uint64_t* reasons) {
  return is_old() ? give_reasons(reasons) : kFunctionNotFound;
}

int nvmlDeviceGetFieldValues(size_t /*gpu*/, int count, FieldValue* values) {
  static uint64_t now_ns = 5000;
  now_ns += 1000;
  for (FieldValue& each : std::span(values, count)) {
    if (is_old() && each.field > 200) return kInvalidArgument;
    const bool grows = (each.field == 74 && fault_is("capped")) ||
                       (each.field == 271 && fault_is("braked")) ||
                       (each.field == 94 && fault_is("replaying"));
    const bool is_grave = each.field == 4 || each.field == 144 || each.field == 145 || each.field == 214;
    each.status = fault_is("mute") ? kNotSupported : 0;
    each.value = grows ? now_ns : 5000;
    if (is_grave) each.value = each.field == 4 && fault_is("ecc") ? 1 : 0;
  }
  return 0;
}

int nvmlDeviceGetName(size_t /*gpu*/, char* name, unsigned length) {
  std::snprintf(name, length, "Fake GPU");
  return 0;
}

int nvmlDeviceGetCurrPcieLinkGeneration(size_t /*gpu*/, unsigned* value) { return give(value, 5); }
int nvmlDeviceGetMaxPcieLinkGeneration(size_t /*gpu*/, unsigned* value) { return give(value, 5); }
int nvmlDeviceGetCurrPcieLinkWidth(size_t gpu, unsigned* value) {
  return give(value, gpu == kFirst + 2 ? 8 : 16);
}
int nvmlDeviceGetMaxPcieLinkWidth(size_t /*gpu*/, unsigned* value) { return give(value, 16); }
int nvmlDeviceGetPerformanceState(size_t /*gpu*/, unsigned* value) { return give(value, 0); }
int nvmlDeviceGetNvLinkRemoteDeviceType(size_t /*gpu*/, unsigned /*link*/, unsigned* type) {
  return give(type, 2);
}

int nvmlDeviceGetNvLinkState(size_t gpu, unsigned link, unsigned* active) {
  return give(active, link < (gpu == kFirst + 2 ? 16U : 18U) ? 1 : 0);
}
}
#pragma GCC visibility pop
