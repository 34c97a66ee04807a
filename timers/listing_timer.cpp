#include <utility>

#include "timers/timer.hpp"

namespace ringside::timers {

class ListingTimer : public Timer {
 public:
  ListingTimer(std::unique_ptr<Timer> timer, std::unique_ptr<Timer> lister)
      : timer_(std::move(timer)), lister_(std::move(lister)) {}

  std::vector<Region> collect() override {
    std::vector<Region> regions = timer_->collect();
    std::vector<Region> listed = lister_->collect();
    for (size_t i = 0; i < listed.size(); ++i) {
      if (!listed[i].spoiled) regions[i].activities = std::move(listed[i].activities);
    }
    return regions;
  }

  [[nodiscard]] bool shares_clock() const override { return timer_->shares_clock(); }

 private:
  void start(CUstream_st* stream) override {
    lister_->start(stream);
    timer_->start(stream);
  }

  void stop() override {
    timer_->stop();
    lister_->stop();
  }

  std::unique_ptr<Timer> timer_;
  std::unique_ptr<Timer> lister_;
};

std::unique_ptr<Timer> make_listing_timer(std::unique_ptr<Timer> timer, std::unique_ptr<Timer> lister) {
  return std::make_unique<ListingTimer>(std::move(timer), std::move(lister));
}

}  // namespace ringside::timers
