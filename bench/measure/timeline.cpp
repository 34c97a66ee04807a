#include "bench/measure/figures.hpp"

#include <algorithm>

#include "bench/runtime/parcel.hpp"

namespace ringside {
namespace {

struct Origin {
  int host;
  int64_t start_ns;
};

// Another timer lists activities by CUPTI's clock. Each lies within its region, which bounds the offset.
int64_t activity_offset_ns(const RankSamples& own) {
  int64_t least = INT64_MIN;
  int64_t most = INT64_MAX;
  for (const timers::Region& region : own.first_regions) {
    for (const timers::Activity& activity : region.activities) {
      least = std::max(least, region.start_ns - activity.start_ns);
      most = std::min(most, region.end_ns - activity.end_ns);
    }
  }
  return std::midpoint(least, most);
}

// Ranks on a host count from the first of them to start, where their clocks agree.
int64_t origin_ns(World& world, const RankSamples& own, const SampleForm& form) {
  int64_t first_ns = INT64_MAX;
  for (const timers::Region& region : own.first_regions) {
    if (region.start_ns != 0 && !region.spoiled) first_ns = std::min(first_ns, region.start_ns);
  }
  for (const Origin& other : world.all_gather(Origin{world.host_leader(), first_ns})) {
    if (form.shared_clock && other.host == world.host_leader()) first_ns = std::min(first_ns, other.start_ns);
  }
  return first_ns;
}

}  // namespace

Timeline gather_timeline(World& world, const RankSamples& own, const SampleForm& form) {
  const int64_t origin = origin_ns(world, own, form);
  const int64_t offset = form.from_activities ? 0 : activity_offset_ns(own);
  Parcel sent;
  const auto add = [&](const std::string& name, bool on_gpu, int64_t start_ns, int64_t end_ns) {
    sent.put(name, on_gpu, std::max<int64_t>(0, start_ns - origin), std::max<int64_t>(0, end_ns - origin));
  };
  for (size_t i = 0; i < own.first_regions.size(); ++i) {
    const timers::Region& region = own.first_regions[i];
    if (region.start_ns == 0 || region.spoiled) continue;
    add(form.phases[form.phase_of_region[i % form.phase_of_region.size()]], /*on_gpu=*/false, region.start_ns,
        region.end_ns);
    for (const timers::Activity& activity : region.activities)
      add(*activity.name, /*on_gpu=*/true, activity.start_ns + offset, activity.end_ns + offset);
  }

  Timeline timeline;
  for (Parcel& received : sent.gather(world)) {
    std::vector<Span>& spans = timeline.emplace_back();
    while (received.has_more()) {
      Span& span = spans.emplace_back();
      received.take(span.name, span.on_gpu, span.start_ns, span.end_ns);
    }
  }
  return timeline;
}

}  // namespace ringside
