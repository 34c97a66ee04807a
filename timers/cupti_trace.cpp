#include "timers/cupti_trace.hpp"

#include <cstdlib>
#include <utility>

namespace ringside::timers {
namespace {

void CUPTIAPI lend_buffer(uint8_t** buffer, size_t* bytes, size_t* most_records) noexcept {
  constexpr size_t kBufferBytes = size_t{1} << 20;
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferBytes));  // without one, CUPTI counts drops
  *bytes = *buffer == nullptr ? 0 : kBufferBytes;
  *most_records = 0;
}

}  // namespace

Trace& Trace::instance() {
  static auto* const trace = new Trace;
  return *trace;
}

void Trace::claim() {
  CUpti_SubscriberHandle subscriber = nullptr;
  const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  check_cupti(cupti().Subscribe(&subscriber, ignore, nullptr), "subscribing");
  subscriber_ = subscriber;
  check_cupti(cupti().ActivityRegisterCallbacks(lend_buffer, read_buffer), "registering its buffers");
}

void Trace::enable(std::span<const CUpti_ActivityKind> kinds) {
  for (const CUpti_ActivityKind kind : kinds) {
    check_cupti(cupti().ActivityEnable(kind), "starting to trace");
    enabled_.push_back(kind);
  }
}

void Trace::disable() noexcept {
  for (; !enabled_.empty(); enabled_.pop_back()) cupti().ActivityDisable(enabled_.back());
}

void Trace::release() noexcept {
  disable();
  if (subscriber_ != nullptr) cupti().Unsubscribe(std::exchange(subscriber_, nullptr));
}

size_t Trace::flush() {
  // Forced, so that another thread's unfinished record holds back none of ours.
  check_cupti(cupti().ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), "flushing its records");
  size_t dropped = 0;
  check_cupti(cupti().ActivityGetNumDroppedRecords(nullptr, 0, &dropped), "counting dropped records");
  return dropped;
}

void CUPTIAPI Trace::read_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer,
                                 size_t /*bytes*/, size_t valid_bytes) noexcept {
  Trace& trace = instance();
  const std::lock_guard lock(trace.mutex_);
  CUptiResult status = CUPTI_SUCCESS;
  try {
    CUpti_Activity* record = nullptr;
    while (valid_bytes > 0 &&
           (status = cupti().ActivityGetNextRecord(buffer, valid_bytes, &record)) == CUPTI_SUCCESS) {
      trace.log_.add(*record);
    }
  } catch (const std::bad_alloc&) {
    status = CUPTI_ERROR_OUT_OF_MEMORY;
  }
  if (status != CUPTI_SUCCESS && status != CUPTI_ERROR_MAX_LIMIT_REACHED) trace.log_.note_lost_records();
  std::free(buffer);
}

}  // namespace ringside::timers
