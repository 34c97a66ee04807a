#include <chrono>
#include <utility>

#include "timers/timer.hpp"

namespace ringside::timers {

class HostTimer : public Timer {
 public:
  HostTimer(std::function<void()> wait, std::unique_ptr<Timer> lister)
      : wait_(std::move(wait)), lister_(std::move(lister)) {}

  std::vector<Region> collect() override {
    std::vector<Region> listed = lister_ ? lister_->collect() : std::vector<Region>();
    for (size_t i = 0; i < listed.size(); ++i) {
      if (!listed[i].spoiled) regions_[i].activities = std::move(listed[i].activities);
    }
    return std::exchange(regions_, {});
  }

 private:
  static int64_t now_ns() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  void start() override {
    if (lister_) lister_->start();
    Region& region = regions_.emplace_back();
    region.start_ns = now_ns();
  }

  void stop() override {
    wait_();
    regions_.back().end_ns = now_ns();
    if (lister_) lister_->stop();
  }

  std::function<void()> wait_;
  std::unique_ptr<Timer> lister_;
  std::vector<Region> regions_;
};

std::unique_ptr<Timer> make_host_timer(std::function<void()> wait, std::unique_ptr<Timer> lister) {
  return std::make_unique<HostTimer>(std::move(wait), std::move(lister));
}

}  // namespace ringside::timers
