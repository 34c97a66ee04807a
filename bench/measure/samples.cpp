#include "bench/measure/samples.hpp"

#include <algorithm>

namespace ringside {
namespace {

double microseconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1000; }

Sample sample_of(std::span<const timers::Region> regions, const SampleForm& form) {
  const auto calls = static_cast<double>(form.calls);
  Sample sample;
  int64_t first_ns = 0;
  int64_t last_ns = 0;
  for (size_t i = 0; i < regions.size(); ++i) {
    const timers::Region& region = regions[i];
    sample.spoiled |= region.spoiled;
    if (region.start_ns == 0) continue;  // this rank had nothing to do
    const double time_us = microseconds(region.end_ns - region.start_ns) / calls;
    sample.phase_us[form.phases[i]] += time_us;
    sample.time_us += time_us;
    int64_t& start_ns = sample.start_ns[form.phases[i]];
    if (start_ns == 0 && form.shared_clock) start_ns = region.start_ns;
    if (first_ns == 0) first_ns = region.start_ns;
    last_ns = std::max(last_ns, region.end_ns);
  }
  if (form.back_to_back) sample.time_us = microseconds(last_ns - first_ns) / calls;
  return sample;
}

}  // namespace

void RankSamples::add(std::span<const timers::Region> regions, const SampleForm& form) {
  if (samples.empty()) {
    constexpr size_t kTracedSamples = 20;
    first_regions.assign(regions.begin(),
                         regions.begin() + std::min(regions.size(), kTracedSamples * form.phases.size()));
    first_form = form;
  }
  // Every sample makes the same calls, so one with fewer activities than another has lost a record.
  const size_t steps = form.phases.size();
  std::vector<size_t> expected(steps);
  for (size_t i = 0; i < regions.size() && form.from_activities; ++i) {
    expected[i % steps] = std::max(expected[i % steps], regions[i].activities.size());
  }
  for (size_t first = 0; first < regions.size(); first += steps) {
    const auto own = regions.subspan(first, steps);
    Sample& sample = samples.emplace_back(sample_of(own, form));
    for (size_t i = 0; i < steps; ++i) sample.spoiled |= own[i].activities.size() < expected[i];
    for (size_t i = 0; i < steps && !sample.spoiled; ++i) {
      for (const timers::Activity& activity : own[i].activities) {
        times_of(*activity.name, {form.phases[i], activity.grid, activity.block})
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
