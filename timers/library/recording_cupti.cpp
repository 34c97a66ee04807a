#include "timers/cupti_trace.hpp"
#include "timers/library/driver.hpp"
#include "timers/library/failure.hpp"
#include "timers/library/recording.hpp"

namespace ringside::timers {
namespace {

static_assert(kCuptiInvalidOperation == CUPTI_ERROR_INVALID_OPERATION &&
              kCuptiNotInitialized == CUPTI_ERROR_NOT_INITIALIZED && kCuptiUnknown == CUPTI_ERROR_UNKNOWN);

constexpr Outcome kBusy{RINGSIDE_TIMER_BUSY, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED};

Failure failure_of(const CuptiError& error) {
  if (error.status != kBusy.cupti_result) return {{RINGSIDE_TIMER_FAILED, error.status}, error.what()};
  return {kBusy, std::string(error.what()) + ", or torch.profiler, which keeps it after its first use"};
}

// torch.profiler makes CUPTI count processor cycles, and does not change that back.
bool clock_is_realtime() {
  constexpr int64_t kSlackNs = 1'000'000'000;
  uint64_t now = 0;
  const int64_t before_ns = realtime_ns();
  check_cupti(cupti().GetTimestamp(&now), "reading its clock");
  const auto now_ns = static_cast<int64_t>(now);
  return now_ns > before_ns - kSlackNs && now_ns < realtime_ns() + kSlackNs;
}

class CuptiRecording : public Recording {
 public:
  CuptiRecording() {
    if (exists_) throw misuse("kt_start and ringside_timer_start cannot record at the same time");
    exists_ = true;
  }
  CuptiRecording(const CuptiRecording&) = delete;
  CuptiRecording& operator=(const CuptiRecording&) = delete;
  ~CuptiRecording() override {
    trace_.release();
    exists_ = false;
  }

  void start(Detail detail) {
    trace_.claim();
    // Only where it must be, since CUPTI from 12.6 to 13.0 can lose times with a clock of the caller's.
    if (!clock_is_realtime()) {
      const auto clock = [] { return static_cast<uint64_t>(realtime_ns()); };
      check_cupti(cupti().ActivityRegisterTimestampCallback(clock), "setting its clock");
    }
    trace_.flushed([](ActivityLog& log) {
      log.take_all();  // an earlier recording's, or another profiler's
      log.keep_calls();
    });
    if (detail == Detail::Everything) return trace_.enable(kActivitiesAndCalls);
    trace_.enable(std::array{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  }

  void wait_for_gpus() override { synchronize_contexts(); }

  Launches finish() override try {
    trace_.disable();
    if (!clock_is_realtime())
      throw Failure(kBusy, "another profiler, such as torch.profiler, took CUPTI during the recording");
    return trace_.flushed([](ActivityLog& log) { return log.take_all(); });
  } catch (const CuptiError& error) {
    throw failure_of(error);
  }

 private:
  static inline bool exists_ = false;
  Trace& trace_ = Trace::instance();
};

}  // namespace

std::unique_ptr<Recording> start_recording(Recording::Detail detail) try {
  require_gpu();
  auto recording = std::make_unique<CuptiRecording>();
  recording->start(detail);
  return recording;
} catch (const CuptiError& error) {
  throw failure_of(error);
}

}  // namespace ringside::timers
