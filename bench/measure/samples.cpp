#include "bench/measure/samples.hpp"

#include <algorithm>

namespace ringside {
namespace {

double microseconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1000; }

}  // namespace

void RankSamples::add_times(std::span<const timers::Region> regions, const SampleForm& form) {
  const auto calls = static_cast<double>(form.calls);
  const size_t first_phase = phases.size();
  phases.resize(first_phase + form.phases.size());
  double sum_us = 0;
  int64_t first_ns = INT64_MAX;
  int64_t last_ns = 0;
  for (size_t i = 0; i < regions.size(); ++i) {
    const timers::Region& region = regions[i];
    const double time_us = microseconds(region.end_ns - region.start_ns) / calls;
    if (form.lists_steps) regions_us.push_back(time_us);
    if (region.start_ns == 0) continue;  // this rank had nothing to do
    Timing& phase = phases[first_phase + form.phase_of_region[i]];
    phase.time_us += time_us;
    if (phase.start_ns == 0 && form.shared_clock && form.has_skew) phase.start_ns = region.start_ns;
    sum_us += time_us;
    first_ns = std::min(first_ns, region.start_ns);
    last_ns = std::max(last_ns, region.end_ns);
  }
  const bool spans = form.back_to_back && last_ns > 0;
  samples.push_back(
      {spans ? microseconds(last_ns - first_ns) / calls : sum_us, phases[first_phase].start_ns});
}

void RankSamples::add(size_t count, std::span<const timers::Region> regions, const SampleForm& form) {
  const size_t steps = form.phase_of_region.size();
  if (samples.empty() && !form.lists_steps) {
    constexpr size_t kTracedSamples = 20;
    first_regions.assign(regions.begin(), regions.begin() + std::min(count, kTracedSamples) * steps);
  }

  // Every sample makes the same calls, so one with fewer activities than another has lost a record.
  std::vector<size_t> expected(steps);
  for (size_t i = 0; i < regions.size() && form.from_activities; ++i) {
    expected[i % steps] = std::max(expected[i % steps], regions[i].activities.size());
  }
  for (size_t sample = 0; sample < count; ++sample) {
    const auto own = regions.subspan(sample * steps, steps);
    add_times(own, form);
    bool spoiled = false;
    for (size_t i = 0; i < steps; ++i) spoiled |= own[i].spoiled || own[i].activities.size() < expected[i];
    if (spoiled) samples.back().time_us = kSpoiled;
    for (size_t i = 0; i < steps && !spoiled; ++i) {
      for (const timers::Activity& activity : own[i].activities) {
        times_of(*activity.name, {form.phase_of_region[i], activity.grid, activity.block})
            .push_back(static_cast<float>(microseconds(activity.end_ns - activity.start_ns)));
      }
    }
  }
}

std::vector<float>& RankSamples::times_of(const std::string& name, const KernelKey& key) {
  for (KernelTimes& known : kernels) {
    if (known.key == key && known.name == name) return known.times_us;
  }
  return kernels.emplace_back(KernelTimes{name, key, {}}).times_us;
}

}  // namespace ringside
