// The process's one CUPTI trace, which the driver's timer and the timer library both read.
#pragma once

#include <mutex>
#include <span>

#include "timers/activity_log.hpp"
#include "timers/cupti_library.hpp"

namespace ringside::timers {

// Launches are correlated through their API records, and NCCL launches through the driver's API.
inline constexpr std::array kActivitiesAndCalls{
    CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER,  CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_MEMCPY,  CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

class Trace {
 public:
  // Never destroyed, since CUPTI may deliver a buffer while the process exits.
  static Trace& instance();

  // Throws CuptiError where CUPTI is absent, or another profiler holds it.
  void claim();
  void enable(std::span<const CUpti_ActivityKind> kinds);
  void disable() noexcept;
  // Leaves CUPTI to other profilers. Records that were not read by then are lost.
  void release() noexcept;

  // Calls `read` with the log, once every record so far is in it.
  template <class Read>
  auto flushed(Read read) {
    const size_t dropped = flush();
    const std::lock_guard lock(mutex_);
    log_.note_lost_records(dropped);
    return read(log_);
  }

 private:
  static size_t flush();
  static void CUPTIAPI read_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t bytes,
                                   size_t valid_bytes) noexcept;

  CUpti_SubscriberHandle subscriber_ = nullptr;  // only to learn whether CUPTI is free, and to keep it
  std::vector<CUpti_ActivityKind> enabled_;
  std::mutex mutex_;
  ActivityLog log_;
};

}  // namespace ringside::timers
