#include <cmath>

#include "kernels/cuda_check.hpp"
#include "timers/timer.hpp"

namespace ringside::timers {
namespace {

using kernels::check_cuda;
using Event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;

class EventTimer : public Timer {
 public:
  // Each interval is measured from the event before it, since an elapsed time has only 24 bits. One on
  // another stream may have come later, so the times start well above 0.
  std::vector<Region> collect() override {
    std::vector<Region> regions(used_ / 2);
    int64_t now_ns = int64_t{1} << 50;
    for (size_t i = 0; i < used_; ++i) {
      float elapsed_ms = 0;
      if (i > 0)
        check_cuda(cudaEventElapsedTime(&elapsed_ms, events_[i - 1].get(), events_[i].get()), "timing");
      now_ns += std::llround(elapsed_ms * 1e6);
      (i % 2 == 0 ? regions[i / 2].start_ns : regions[i / 2].end_ns) = now_ns;
    }
    used_ = 0;
    return regions;
  }

  [[nodiscard]] bool shares_clock() const override { return false; }

 private:
  void start(cudaStream_t stream) override {
    stream_ = stream;
    record();
  }
  void stop() override { record(); }

  void record() {
    if (used_ == events_.size()) {
      cudaEvent_t event = nullptr;
      check_cuda(cudaEventCreate(&event), "creating an event");
      events_.emplace_back(event, cudaEventDestroy);
    }
    check_cuda(cudaEventRecord(events_[used_++].get(), stream_), "recording an event");
  }

  cudaStream_t stream_ = nullptr;  // the open region's
  std::vector<Event> events_;
  size_t used_ = 0;
};

}  // namespace

std::unique_ptr<Timer> make_event_timer() { return std::make_unique<EventTimer>(); }

}  // namespace ringside::timers
