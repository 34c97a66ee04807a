#include <utility>

#include "timers/cupti_trace.hpp"

namespace ringside::timers {
namespace {

// It is never stopped, since CUPTI before 13.1 miscorrelates graphs after a restart.
Trace& started_trace() {
  static Trace& started = []() -> Trace& {
    Trace& trace = Trace::instance();
    trace.claim();
    trace.enable(kActivitiesAndCalls);
    trace.enable(std::array{CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION});
    return trace;
  }();
  return started;
}

// One of these is in use at a time, so its regions have consecutive ids.
class CuptiTimer : public Timer {
 public:
  CuptiTimer() = default;
  CuptiTimer(const CuptiTimer&) = delete;
  CuptiTimer& operator=(const CuptiTimer&) = delete;
  ~CuptiTimer() override {
    if (open_) cupti().ActivityPopExternalCorrelationId(kRegionKind, nullptr);
  }

  std::vector<Region> collect() override {
    const size_t count = std::exchange(regions_, 0);
    return trace_.flushed([&](ActivityLog& log) { return log.take(first_id_, count); });
  }

 private:
  void start(CUstream_st* /*stream*/) override {
    const uint64_t id = next_id_++;
    if (regions_++ == 0) first_id_ = id;
    check_cupti(cupti().ActivityPushExternalCorrelationId(kRegionKind, id), "opening a region");
    open_ = true;
  }

  void stop() override {
    open_ = false;
    check_cupti(cupti().ActivityPopExternalCorrelationId(kRegionKind, nullptr), "closing a region");
  }

  static inline uint64_t next_id_ = 1;
  Trace& trace_ = started_trace();
  uint64_t first_id_ = 0;
  size_t regions_ = 0;
  bool open_ = false;
};

}  // namespace

std::unique_ptr<Timer> make_cupti_timer() { return std::make_unique<CuptiTimer>(); }

// 0 where there is no CUPTI, which the other timers do without.
uint32_t cupti_version() try {
  uint32_t version = 0;
  check_cupti(cupti().GetVersion(&version), "reading its version");
  return version;
} catch (const CuptiError&) {
  return 0;
}

}  // namespace ringside::timers
