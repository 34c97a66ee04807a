#include "bench/measure/timeline.hpp"

#include <algorithm>
#include <numeric>

namespace ringside {
namespace {

struct PackedSpan {
  int64_t start_ns;
  int64_t end_ns;
  size_t name_length;
  bool on_gpu;
};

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
  return own.first_form.from_activities ? 0 : std::midpoint(least, most);
}

// Ranks on a host count from the first of them to start, where their clocks agree.
int64_t origin_ns(World& world, const RankSamples& own) {
  int64_t first_ns = INT64_MAX;
  for (const timers::Region& region : own.first_regions) {
    if (region.start_ns != 0 && !region.spoiled) first_ns = std::min(first_ns, region.start_ns);
  }
  for (const Origin& other : world.all_gather(Origin{world.host_leader(), first_ns})) {
    if (own.first_form.shared_clock && other.host == world.host_leader())
      first_ns = std::min(first_ns, other.start_ns);
  }
  return first_ns;
}

}  // namespace

Timeline gather_timeline(World& world, const RankSamples& own, std::span<const char* const> phases) {
  const int64_t origin = origin_ns(world, own);
  const int64_t offset = activity_offset_ns(own);
  std::vector<PackedSpan> own_spans;
  std::string own_names;
  const auto add = [&](std::string_view name, bool on_gpu, int64_t start_ns, int64_t end_ns) {
    own_spans.push_back({std::max<int64_t>(0, start_ns - origin), std::max<int64_t>(0, end_ns - origin),
                         name.size(), on_gpu});
    own_names += name;
  };
  for (size_t i = 0; i < own.first_regions.size(); ++i) {
    const timers::Region& region = own.first_regions[i];
    if (region.start_ns == 0 || region.spoiled) continue;
    add(phases[own.first_form.phases[i % own.first_form.phases.size()]], false, region.start_ns,
        region.end_ns);
    for (const timers::Activity& activity : region.activities)
      add(*activity.name, true, activity.start_ns + offset, activity.end_ns + offset);
  }

  const auto spans = world.gather(own_spans);
  const auto names = world.gather(own_names);
  Timeline timeline(spans.size());
  for (size_t rank = 0; rank < spans.size(); ++rank) {
    size_t at = 0;
    for (const PackedSpan& span : spans[rank]) {
      timeline[rank].push_back(
          {names[rank].substr(at, span.name_length), span.on_gpu, span.start_ns, span.end_ns});
      at += span.name_length;
    }
  }
  return timeline;
}

}  // namespace ringside
