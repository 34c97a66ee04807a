// CUPTI and the driver of a made-up GPU, as far as the timer library uses them. A kernel that `fake_launch`
// queues has no times until a context is synchronised.
#include <cupti.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace {

union Record {
  CUpti_ActivityKernel9 kernel;
  CUpti_ActivityAPI call;
};

bool subscribed = false;
std::set<CUpti_ActivityKind> enabled;
std::set<std::string> names;
std::vector<Record> records;
size_t finished = 0;
size_t drops = 0;
uint32_t calls = 0;
uint64_t gpu_free_ns = 0;
CUpti_BuffersCallbackCompleteFunc deliver = nullptr;
CUpti_TimestampCallbackFunc own_clock = nullptr;

uint64_t now() {
  if (own_clock != nullptr) return own_clock();
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

extern "C" {

// The GPU runs a second behind the host, so that a kernel's own times say nothing of its region.
void fake_launch(const char* name, int duration_ns, int with_call) {
  Record record{};
  record.call = {.kind = CUPTI_ACTIVITY_KIND_DRIVER, .start = now(), .end = now(), .correlationId = ++calls};
  if (with_call != 0 && enabled.contains(record.call.kind)) records.push_back(record);
  record.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
  record.kernel.name = names.insert(name).first->c_str();
  record.kernel.correlationId = calls;
  record.kernel.start = gpu_free_ns == 0 ? now() + 1'000'000'000 : gpu_free_ns + 1000;
  record.kernel.end = gpu_free_ns = record.kernel.start + duration_ns;
  record.kernel.streamId = 7;
  record.kernel.gridX = 4;
  record.kernel.blockZ = 32;
  if (enabled.contains(record.kernel.kind)) records.push_back(record);
}

void fake_drop(int count) { drops += count; }
void fake_count_cycles() {
  own_clock = [] { return uint64_t{12345}; };
}
int fake_kinds_enabled() { return static_cast<int>(enabled.size()); }

CUresult cuInit(unsigned /*flags*/) {
  return std::getenv("FAKE_NO_DEVICE") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}
CUresult cuGetErrorString(CUresult /*error*/, const char** pStr) {
  return *pStr = "no CUDA-capable device is detected", CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int* count) { return *count = 0, CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext* pctx) {
  return *pctx = reinterpret_cast<CUcontext>(&calls), CUDA_SUCCESS;
}
CUresult cuCtxSynchronize() { return finished = records.size(), CUDA_SUCCESS; }

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc /*callback*/,
                           void* /*data*/) {
  if (std::exchange(subscribed, true)) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  return *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&subscribed), CUPTI_SUCCESS;
}
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*subscriber*/) {
  return subscribed = false, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return enabled.insert(kind), CUPTI_SUCCESS; }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return enabled.erase(kind), CUPTI_SUCCESS; }
CUptiResult cuptiGetTimestamp(uint64_t* timestamp) { return *timestamp = now(), CUPTI_SUCCESS; }
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp) {
  return own_clock = funcTimestamp, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc /*request*/,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
  return deliver = funcBufferCompleted, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/, size_t* dropped) {
  return *dropped = std::exchange(drops, 0), CUPTI_SUCCESS;
}

// The library looks these up, and no test leads it to call them.
CUptiResult cuptiGetVersion(uint32_t* /*version*/) { std::abort(); }
CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** /*str*/) { std::abort(); }
CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind /*kind*/, uint64_t /*id*/) {
  std::abort();
}
CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind /*kind*/,
                                                  uint64_t* /*lastId*/) {
  std::abort();
}

// One record a buffer, the last first.
CUptiResult cuptiActivityFlushAll(uint32_t /*flag*/) {
  for (; !records.empty(); records.pop_back()) {
    Record record = records.back();
    if (records.size() > finished && record.kernel.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
      record.kernel.start = record.kernel.end = 0;
    void* buffer = std::memcpy(std::malloc(sizeof record), &record, sizeof record);
    deliver(nullptr, 0, static_cast<uint8_t*>(buffer), sizeof record, sizeof record);
  }
  finished = 0;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t /*bytes*/, CUpti_Activity** record) {
  const bool first = std::exchange(*record, reinterpret_cast<CUpti_Activity*>(buffer)) == nullptr;
  return first ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

}  // extern "C"
