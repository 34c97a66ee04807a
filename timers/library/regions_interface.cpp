// The ringside_timer_* functions.
#include <utility>

#include "timers/library/failure.hpp"
#include "timers/library/recording.hpp"
#include "timers/library/results.hpp"

using namespace ringside::timers;

namespace {

struct Session {
  std::unique_ptr<Recording> recording;
  std::vector<Window> windows;
};

// A plain pointer, so that a recording which is never stopped makes no call to CUPTI while the process exits.
Session* session = nullptr;

Session& running() {
  if (session == nullptr) throw misuse("the timer has not been started");
  return *session;
}

template <class Item>
const Item* item_at(const std::vector<Item>& items, size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

}  // namespace

ringside_timer_status ringside_timer_start() {
  const auto start = [] {
    if (session != nullptr) throw misuse("the timer is already running");
    session = new Session{start_recording(Recording::Detail::Everything), {}};
  };
  return guarded(start).status;
}

ringside_timer_status ringside_timer_begin(const char* name, size_t* region) {
  if (region != nullptr) *region = SIZE_MAX;
  const auto begin = [&] {
    if (name == nullptr || region == nullptr) throw misuse("ringside_timer_begin was given NULL");
    std::vector<Window>& windows = running().windows;
    windows.push_back({name, realtime_ns()});
    *region = windows.size() - 1;
  };
  return guarded(begin).status;
}

ringside_timer_status ringside_timer_end(size_t region) {
  const auto end = [region] {
    std::vector<Window>& windows = running().windows;
    if (region >= windows.size() || windows[region].end_ns != Window::kOpen)
      throw misuse("region " + std::to_string(region) + " is not open");
    windows[region].end_ns = realtime_ns();
  };
  return guarded(end).status;
}

ringside_timer_status ringside_timer_stop(ringside_timer_results** results) {
  if (results != nullptr) *results = nullptr;
  const auto stop = [results] {
    const std::unique_ptr<Session> ended(&running());
    session = nullptr;
    for (Window& window : ended->windows) {
      if (window.end_ns == Window::kOpen) window.end_ns = realtime_ns();
    }
    if (results != nullptr) ended->recording->wait_for_gpus();
    Launches launches = ended->recording->finish();
    if (results != nullptr)
      *results = new ringside_timer_results(std::move(launches), std::move(ended->windows));
  };
  return guarded(stop).status;
}

void ringside_timer_free(ringside_timer_results* results) { delete results; }

const ringside_timer_activity* ringside_timer_activity_at(const ringside_timer_results* results,
                                                          size_t index) {
  return results == nullptr ? nullptr : item_at(results->activities, index);
}

const ringside_timer_region* ringside_timer_region_at(const ringside_timer_results* results, size_t index) {
  return results == nullptr ? nullptr : item_at(results->regions, index);
}

size_t ringside_timer_activity_count(const ringside_timer_results* results) {
  return results == nullptr ? 0 : results->activities.size();
}

size_t ringside_timer_region_count(const ringside_timer_results* results) {
  return results == nullptr ? 0 : results->regions.size();
}

size_t ringside_timer_dropped_records(const ringside_timer_results* results) {
  return results == nullptr ? 0 : results->dropped_records;
}
