#include "timers/library/results.hpp"

#include <algorithm>
#include <span>

namespace ringside::timers {
namespace {

static_assert(static_cast<int>(ActivityKind::Kernel) == RINGSIDE_TIMER_KERNEL &&
              static_cast<int>(ActivityKind::Copy) == RINGSIDE_TIMER_COPY &&
              static_cast<int>(ActivityKind::Fill) == RINGSIDE_TIMER_FILL);

ringside_timer_activity published(const Launched& launched) {
  const Activity& activity = launched.activity;
  return {.name = activity.name->c_str(),
          .symbol = launched.symbol->c_str(),
          .launch_ns = launched.launch_ns,
          .start_ns = has_times(activity) ? activity.start_ns : 0,
          .end_ns = has_times(activity) ? activity.end_ns : 0,
          .kind = static_cast<int32_t>(launched.kind),
          .device = launched.device,
          .stream = launched.stream,
          .grid = {activity.grid[0], activity.grid[1], activity.grid[2]},
          .block = {activity.block[0], activity.block[1], activity.block[2]}};
}

ringside_timer_region region_of(const Window& window, std::span<const ringside_timer_activity> all,
                                bool spoiled) {
  const auto first_from = [all](int64_t time_ns) -> size_t {
    const auto earlier = [time_ns](const auto& activity) { return activity.launch_ns < time_ns; };
    return std::partition_point(all.begin(), all.end(), earlier) - all.begin();
  };
  const size_t first = first_from(window.begin_ns);
  const size_t count = std::max(first, first_from(window.end_ns)) - first;
  int64_t start_ns = INT64_MAX;
  int64_t end_ns = 0;
  for (const ringside_timer_activity& activity : all.subspan(first, count)) {
    start_ns = std::min(start_ns, activity.start_ns);
    end_ns = std::max(end_ns, activity.end_ns);
  }
  spoiled |= start_ns == 0 || window.end_ns < window.begin_ns;  // no times, or the clock was set back
  if (spoiled || count == 0) start_ns = end_ns = 0;
  return {window.name.c_str(), first, count, start_ns, end_ns, spoiled};
}

}  // namespace
}  // namespace ringside::timers

ringside_timer_results::ringside_timer_results(ringside::timers::Launches launches,
                                               std::vector<ringside::timers::Window> marked)
    : windows(std::move(marked)), dropped_records(launches.dropped_records) {
  using namespace ringside::timers;
  std::sort(launches.activities.begin(), launches.activities.end(), [](const Launched& a, const Launched& b) {
    return std::pair(a.launch_ns, a.activity.start_ns) < std::pair(b.launch_ns, b.activity.start_ns);
  });
  for (const Launched& launched : launches.activities) activities.push_back(published(launched));
  // Nothing says whose a dropped record was, or an activity without its launch.
  const bool unplaced = dropped_records != 0 || (!activities.empty() && activities.front().launch_ns == 0);
  for (const Window& window : windows) regions.push_back(region_of(window, activities, unplaced));
}
