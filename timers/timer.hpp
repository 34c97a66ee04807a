// A timer turns marked regions of a program into times, and into the GPU activities that each region
// launched.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

struct CUstream_st;

namespace ringside::timers {

// One kernel, copy or fill.
struct Activity {
  const std::string* name = nullptr;  // demangled; lives as long as the process
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  std::array<int, 3> grid{};
  std::array<int, 3> block{};
};

struct Region {
  int64_t start_ns = 0;  // both 0 where CUPTI saw no activity
  int64_t end_ns = 0;
  bool spoiled = false;  // a record was dropped or has no time, so the region has none either
  std::vector<Activity> activities;
};

class Timer {
 public:
  virtual ~Timer() = default;

  // Regions do not nest on the host, though those of different streams may overlap on the GPU. Each is also
  // an NVTX range with this label. `stream` is where the region's work goes.
  void begin(const char* label, CUstream_st* stream);
  void end();

  // The regions since the last call, in order. Their work must be complete.
  virtual std::vector<Region> collect() = 0;

  // Whether times from two processes on one host can be subtracted.
  [[nodiscard]] virtual bool shares_clock() const { return true; }

 protected:
  virtual void start(CUstream_st* stream) = 0;
  virtual void stop() = 0;

  friend class ListingTimer;
};

// The host's monotonic clock. A region ends when `wait` returns.
std::unique_ptr<Timer> make_host_timer(std::function<void()> wait);

// The times of `timer`, with the activities that `lister` sees.
std::unique_ptr<Timer> make_listing_timer(std::unique_ptr<Timer> timer, std::unique_ptr<Timer> lister);

// These two exist only in a build with CUDA.

// A pair of CUDA events on the region's stream.
std::unique_ptr<Timer> make_event_timer();

// From the start of the first activity that the region's thread launched to the end of the last. Tracing
// starts with the first such timer and lasts as long as the process. Throws where another profiler holds
// CUPTI.
std::unique_ptr<Timer> make_cupti_timer();
uint32_t cupti_version();  // 0 where CUPTI is absent

}  // namespace ringside::timers
