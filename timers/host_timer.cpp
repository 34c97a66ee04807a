#include <chrono>
#include <utility>

#include "timers/timer.hpp"

namespace ringside::timers {
namespace {

class HostTimer : public Timer {
 public:
  explicit HostTimer(std::function<void()> wait) : wait_(std::move(wait)) {}

  std::vector<Region> collect() override { return std::exchange(regions_, {}); }

 private:
  static int64_t now_ns() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  void start(CUstream_st* /*stream*/) override {
    Region& region = regions_.emplace_back();
    region.start_ns = now_ns();
  }

  void stop() override {
    wait_();
    regions_.back().end_ns = now_ns();
  }

  std::function<void()> wait_;
  std::vector<Region> regions_;
};

}  // namespace

std::unique_ptr<Timer> make_host_timer(std::function<void()> wait) {
  return std::make_unique<HostTimer>(std::move(wait));
}

}  // namespace ringside::timers
