#include <cupti.h>

#include <cstdlib>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "timers/activity_log.hpp"

namespace ringside::timers {
namespace {

void check_cupti(CUptiResult status, const char* doing) {
  if (status == CUPTI_SUCCESS) return;
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    throw std::runtime_error(
        "another profiler or debugger (nsys, ncu, cuda-gdb, compute-sanitizer) holds CUPTI");
  }
  const char* text = "an unknown error";
  cuptiGetResultString(status, &text);
  throw std::runtime_error(std::string("CUPTI failed while ") + doing + ": " + text);
}

// The process's one trace. It is never stopped, since CUPTI before 13.1 miscorrelates graphs after a restart,
// and never destroyed, since CUPTI may deliver a buffer while the process exits.
class Trace {
 public:
  static Trace& started() {
    static const bool once = start();
    static_cast<void>(once);
    return instance();
  }

  uint64_t next_id() { return next_id_++; }

  std::vector<Region> take(uint64_t first_id, size_t count) {
    // Forced, so that another thread's unfinished record holds back none of ours.
    check_cupti(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), "flushing its records");
    size_t dropped = 0;
    check_cupti(cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped), "counting dropped records");
    const std::lock_guard lock(mutex_);
    if (dropped != 0) log_.note_lost_records();
    return log_.take(first_id, count);
  }

 private:
  static Trace& instance() {
    static auto* const trace = new Trace;
    return *trace;
  }

  // Launches are correlated through their API records, and NCCL launches through the driver's API.
  static bool start() {
    CUpti_SubscriberHandle subscriber = nullptr;  // only to learn whether CUPTI is free, and to keep it
    const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
    check_cupti(cuptiSubscribe(&subscriber, ignore, nullptr), "subscribing");
    check_cupti(cuptiActivityRegisterCallbacks(lend_buffer, read_buffer), "registering its buffers");
    for (const CUpti_ActivityKind kind :
         {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
          CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER,
          CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION}) {
      check_cupti(cuptiActivityEnable(kind), "starting to trace");
    }
    return true;
  }

  static void CUPTIAPI lend_buffer(uint8_t** buffer, size_t* bytes, size_t* most_records) noexcept {
    constexpr size_t kBufferBytes = size_t{1} << 20;
    *buffer = static_cast<uint8_t*>(std::malloc(kBufferBytes));  // without one, CUPTI counts drops
    *bytes = *buffer == nullptr ? 0 : kBufferBytes;
    *most_records = 0;
  }

  static void CUPTIAPI read_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer,
                                   size_t /*bytes*/, size_t valid_bytes) noexcept {
    Trace& trace = instance();
    const std::lock_guard lock(trace.mutex_);
    CUptiResult status = CUPTI_SUCCESS;
    try {
      CUpti_Activity* record = nullptr;
      while (valid_bytes > 0 &&
             (status = cuptiActivityGetNextRecord(buffer, valid_bytes, &record)) == CUPTI_SUCCESS) {
        trace.log_.add(*record);
      }
    } catch (const std::bad_alloc&) {
      status = CUPTI_ERROR_OUT_OF_MEMORY;
    }
    if (status != CUPTI_SUCCESS && status != CUPTI_ERROR_MAX_LIMIT_REACHED) trace.log_.note_lost_records();
    std::free(buffer);
  }

  std::mutex mutex_;
  ActivityLog log_;
  uint64_t next_id_ = 1;
};

// One of these is in use at a time, so its regions have consecutive ids.
class CuptiTimer : public Timer {
 public:
  CuptiTimer() = default;
  CuptiTimer(const CuptiTimer&) = delete;
  CuptiTimer& operator=(const CuptiTimer&) = delete;
  ~CuptiTimer() override {
    if (open_) cuptiActivityPopExternalCorrelationId(kRegionKind, nullptr);
  }

  std::vector<Region> collect() override { return trace_.take(first_id_, std::exchange(regions_, 0)); }

 private:
  void start() override {
    const uint64_t id = trace_.next_id();
    if (regions_++ == 0) first_id_ = id;
    check_cupti(cuptiActivityPushExternalCorrelationId(kRegionKind, id), "opening a region");
    open_ = true;
  }

  void stop() override {
    open_ = false;
    check_cupti(cuptiActivityPopExternalCorrelationId(kRegionKind, nullptr), "closing a region");
  }

  Trace& trace_ = Trace::started();
  uint64_t first_id_ = 0;
  size_t regions_ = 0;
  bool open_ = false;
};

}  // namespace

std::unique_ptr<Timer> make_cupti_timer() { return std::make_unique<CuptiTimer>(); }

uint32_t cupti_version() {
  uint32_t version = 0;
  check_cupti(cuptiGetVersion(&version), "reading its version");
  return version;
}

}  // namespace ringside::timers
