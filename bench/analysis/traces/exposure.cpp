// traced_job.hpp declares the function.
#include <algorithm>
#include <cmath>

#include "bench/analysis/traces/traced_job.hpp"

namespace ringside {
namespace {

// The time during which at least one of some spans lasts.
class Cover {
 public:
  // In the order of their starts.
  void add(double start_us, double end_us) {
    if (!parts_.empty() && start_us <= parts_.back().end_us) {
      parts_.back().end_us = std::max(parts_.back().end_us, end_us);
    } else {
      parts_.push_back({start_us, end_us, before(start_us)});
    }
  }

  [[nodiscard]] double between(double start_us, double end_us) const {
    return before(end_us) - before(start_us);
  }

  // Of this cover, what the other leaves bare.
  [[nodiscard]] double beyond(const Cover& other) const {
    double bare_us = 0;
    for (const Part& part : parts_)
      bare_us += part.end_us - part.start_us - other.between(part.start_us, part.end_us);
    return bare_us;
  }

 private:
  struct Part {
    double start_us;
    double end_us;
    double earlier_us;  // of the parts before it
  };

  [[nodiscard]] double before(double time_us) const {
    if (parts_.empty() || time_us < parts_[0].start_us) return 0;
    const Part& part = time_us >= parts_.back().start_us
                           ? parts_.back()
                           : *(std::ranges::upper_bound(parts_, time_us, {}, &Part::start_us) - 1);
    return part.earlier_us + (std::min(time_us, part.end_us) - part.start_us);
  }

  std::deque<Part> parts_;
};

void keep_busiest_gpu(Trace& trace) {
  std::map<int, size_t> kernels_on;
  for (const TracedUse& kernel : trace.kernels) ++kernels_on[kernel.span.device];
  if (kernels_on.empty()) return;
  const int device =
      std::ranges::max_element(kernels_on, {}, [](const auto& entry) { return entry.second; })->first;
  trace.has_other_gpus = kernels_on.size() > 1;
  std::erase_if(trace.kernels, [&](const TracedUse& kernel) { return kernel.span.device != device; });
  std::erase_if(trace.compute, [&](const TracedSpan& span) { return span.device != device; });
}

// A GPU that lags may still be at work on the step before the first. Drops that work, and returns when it
// ends.
double drop_earlier_work(Trace& trace, double start_us) {
  double end_us = start_us;
  const auto is_earlier = [&](const TracedSpan& span) {
    if (span.start_us >= start_us && (span.launch == 0 || span.launch >= trace.first_launch.value_or(0)))
      return false;
    end_us = std::max(end_us, span.end_us());
    return true;
  };
  std::erase_if(trace.compute, is_earlier);
  std::erase_if(trace.kernels, [&](const TracedUse& kernel) { return is_earlier(kernel.span); });
  for (const TracedSpan& span : trace.compute) end_us = std::min(end_us, span.start_us);
  for (const TracedUse& kernel : trace.kernels) end_us = std::min(end_us, kernel.span.start_us);
  return end_us;
}

}  // namespace

void measure_exposure(Trace& trace) {
  keep_busiest_gpu(trace);
  std::ranges::sort(trace.compute, {}, &TracedSpan::start_us);

  // The steps are the host's. The GPU may lag, so its work after the last step is that step's too.
  double start_us = INFINITY;
  double end_us = -INFINITY;
  for (const auto& [number, step] : trace.steps) {
    start_us = std::min(start_us, step.start_us);
    end_us = std::max(end_us, step.end_us());
  }
  if (!trace.steps.empty()) start_us = drop_earlier_work(trace, start_us);
  const auto take_in = [&](Cover& cover, const TracedSpan& span) {
    cover.add(span.start_us, span.end_us());
    if (trace.steps.empty()) start_us = std::min(start_us, span.start_us);
    end_us = std::max(end_us, span.end_us());
  };
  Cover compute;
  for (; !trace.compute.empty(); trace.compute.pop_front()) take_in(compute, trace.compute.front());
  Cover communication;
  for (TracedUse& kernel : trace.kernels) {
    take_in(communication, kernel.span);
    kernel.exposed_us = static_cast<float>(
        std::max(0.0, kernel.span.length_us - compute.between(kernel.span.start_us, kernel.span.end_us())));
  }
  const auto steps = static_cast<double>(trace.step_count());
  trace.times = {.step_us = std::max(0.0, end_us - start_us) / steps,
                 .communication_us = communication.beyond({}) / steps,
                 .exposed_us = communication.beyond(compute) / steps};
}

}  // namespace ringside
