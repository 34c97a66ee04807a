#include "bench/analysis/matching.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

using Times = std::map<std::string, double>;

// The median over launches of each part's time. A launch that lacks a part spent nothing in it.
template <class Parts>
Times median_parts(const CaseHistory& history, Parts parts) {
  std::map<std::string, std::vector<double>> samples;
  for (const CaseResult* result : history.timed) {
    for (const auto& [name, time_us] : parts(*result)) samples[name].push_back(time_us);
  }
  Times medians;
  for (auto& [name, times] : samples) {
    times.resize(history.timed.size());
    medians[name] = median(times);
  }
  return medians;
}

template <class Parts>
std::optional<Growth> greatest_growth(const CaseHistory& baseline, const CaseHistory& candidate,
                                      Parts parts) {
  Times before = median_parts(baseline, parts);
  std::optional<Growth> greatest;
  double most_us = 0;
  for (const auto& [name, after_us] : median_parts(candidate, parts)) {
    if (after_us - before[name] <= most_us) continue;
    most_us = after_us - before[name];
    greatest = {name, before[name], after_us};
  }
  return greatest;
}

double in_call_us(const KernelResult& kernel) {
  return kernel.time_us.p50 * (kernel.launches_per_call > 0 ? kernel.launches_per_call : 1);
}

double all_kernels_us(const CaseHistory& history) {
  std::vector<double> sums;
  for (const CaseResult* result : history.timed) {
    double& sum = sums.emplace_back();
    for (const KernelResult& kernel : result->kernels) sum += in_call_us(kernel);
  }
  return median(sums);
}

void add_fields(RunSettings& settings, const std::string& prefix, const Fields& fields) {
  for (const auto& [name, value] : fields) settings[prefix + name].insert(to_text(value));
}

std::vector<Difference> differences_of(RunSettings baseline, RunSettings candidate) {
  const auto text = [](const auto& values) { return fmt::to_string(fmt::join(values, ", ")); };
  for (const auto& setting : candidate) baseline.try_emplace(setting.first);
  std::vector<Difference> differences;
  for (const auto& [name, values] : baseline) {
    if (values != candidate[name]) differences.push_back({name, text(values), text(candidate[name])});
  }
  return differences;
}

}  // namespace

void find_growth(const CaseHistory& baseline, const CaseHistory& candidate, CaseComparison& comparison) {
  comparison.phase = greatest_growth(baseline, candidate, [](const CaseResult& result) {
    Times times;
    for (const PhaseResult& phase : result.phases) times[phase.name] = phase.time_us.p50;
    return times;
  });
  comparison.kernel = greatest_growth(baseline, candidate, [&](const CaseResult& result) {
    Times times;
    for (const KernelResult& kernel : result.kernels) {
      if (!comparison.phase || kernel.phase == comparison.phase->name)
        times[kernel.name] += in_call_us(kernel);
    }
    return times;
  });
  const double growth_us = median(candidate.times_us()) - median(baseline.times_us());
  if (comparison.kernel && comparison.kernel->candidate_us - comparison.kernel->baseline_us >= growth_us / 4)
    return;
  comparison.kernel.reset();
  const double kernels_us = all_kernels_us(candidate);
  if (kernels_us == 0) return;  // none were recorded
  comparison.detail = kernels_us - all_kernels_us(baseline) > growth_us / 2
                          ? "the growth is spread over several kernels"
                          : "the time grew outside the kernels";
}

std::string resolved_changes(const CaseHistory& baseline, const CaseHistory& candidate) {
  const auto resolved = [](const CaseHistory& history) {
    RunSettings settings;
    for (const CaseResult* result : history.timed) add_fields(settings, "", result->resolved);
    return settings;
  };
  std::vector<std::string> changes;
  for (const auto& [name, before, after] : differences_of(resolved(baseline), resolved(candidate))) {
    if (!before.empty() && !after.empty())
      changes.push_back(fmt::format("{}: {} -> {}", name, before, after));
  }
  return fmt::to_string(fmt::join(changes, "; "));
}

RunSettings settings_of(const LaunchSet& set) {
  RunSettings settings;
  for (const Launch& launch : set.launches) {
    const RunInfo& run = launch.report.run;
    if (run.ranks == 0) continue;
    settings["ranks"].insert(std::to_string(run.ranks));
    settings["shared_gpu"].insert(to_text(run.shared_gpu));
    settings["gpu.count"].insert(std::to_string(run.gpus.size()));
    for (const GpuInfo& gpu : run.gpus) {
      settings["gpu.name"].insert(gpu.name);
      settings["gpu.mps"].insert(to_text(gpu.mps));
    }
    for (const HostInfo& host : run.hosts) settings["hosts"].insert(host.name);
    for (const HostTopology& kind : run.topology) {
      for (const auto& [name, value] : kind.summary)
        settings[(find_field(run.versions, name) != nullptr ? "versions." : "topology.") + name].insert(
            to_text(value));
    }
    add_fields(settings, "versions.", run.versions);
    add_fields(settings, "environment.", run.environment);
    add_fields(settings, "links.", run.links);
    for (const CaseResult& result : launch.report.cases) {
      if (result.timer) settings["timer"].emplace(name_of(*result.timer));
      for (const char* name : {"warmup", "iterations", "batch", "precision"}) {
        if (const Value* value = find_field(result.params, name)) settings[name].insert(to_text(*value));
      }
    }
  }
  return settings;
}

std::vector<Difference> find_differences(const LaunchSet& baseline, const LaunchSet& candidate) {
  return differences_of(settings_of(baseline), settings_of(candidate));
}

}  // namespace ringside
