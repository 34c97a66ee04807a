#include "bench/model/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ringside {
namespace {

constexpr MetricInfo kTime{"time_us", "time", "us"};

// A sentence, or none where the limit is met.
std::optional<std::string> miss_of(const LimitKind& kind, double limit, const CaseResult& result) {
  const MetricInfo& info = kind.metric ? kind.metric->info() : kTime;
  std::optional<double> value;
  if (kind.metric) {
    value = result.metrics.get(*kind.metric);
  } else if (result.time_us) {
    value = result.time_us->p50;
  }
  const char* bound = kind.is_least ? "at least" : "at most";
  const std::string unit = info.unit[0] == 0 ? "" : fmt::format(" {}", info.unit);
  if (!value)
    return fmt::format("no {} was measured, and {} {}{} is expected", info.words, bound, limit, unit);
  if (kind.is_least ? *value >= limit : *value <= limit) return {};
  std::string figure = kind.metric ? fmt::format("{:.5g}", *value) : fmt::format("{:.2f}", *value);
  if (info.kind == MetricInfo::Kind::Whole) figure = fmt::format("{:.0f}", *value);
  return fmt::format("{} is {}{}, and {} {} is expected", info.words, figure, unit, bound, limit);
}

}  // namespace

const std::vector<LimitKind>& limit_kinds() {
  static const std::vector<LimitKind> kinds = [] {
    std::vector<LimitKind> all;
    const auto add = [&](const char* name, std::optional<Metric> metric) {
      all.push_back({.key = fmt::format("min_{}", name), .metric = metric, .is_least = true});
      all.push_back({.key = fmt::format("max_{}", name), .metric = metric});
    };
    for (const Metric metric : Metric::all()) add(metric.info().name, metric);
    add(kTime.name, std::nullopt);
    return all;
  }();
  return kinds;
}

void Limits::tighten(const Limits& other) {
  for (const LimitKind& kind : limit_kinds()) {
    if (!other.by_key.contains(kind.key)) continue;
    const double theirs = other.by_key.at(kind.key);
    double& own = by_key.try_emplace(kind.key, theirs).first->second;
    own = kind.is_least ? std::max(own, theirs) : std::min(own, theirs);
  }
}

void check_limits(const Limits& limits, CaseResult& result) {
  result.expected.clear();
  result.missed.clear();
  for (const LimitKind& kind : limit_kinds()) {
    if (!limits.by_key.contains(kind.key)) continue;
    const double limit = limits.by_key.at(kind.key);
    result.expected.emplace_back(kind.key, limit);
    if (const auto miss = miss_of(kind, limit, result)) result.missed.push_back(*miss);
  }
}

size_t cases_that_missed(const Report& report) {
  return std::ranges::count_if(report.cases, [](const CaseResult& c) { return !c.missed.empty(); });
}

bool is_hardware_throttling(const Throttling& gpu) {
  return std::ranges::any_of(gpu.reasons, [](const std::string& reason) { return reason != "power_cap"; });
}

bool has_hardware_throttling(const CaseResult& result) {
  return result.clocks && std::ranges::any_of(result.clocks->throttled, is_hardware_throttling);
}

Findings findings_of(const Report& report) {
  Findings findings;
  const auto add = [&](std::string_view what, auto holds) {
    if (const auto count = std::ranges::count_if(report.cases, holds); count > 0)
      findings.push_back({.message = fmt::format("{} of {} cases {}", count, report.cases.size(), what)});
  };
  add("missed an expectation", [](const CaseResult& c) { return !c.missed.empty(); });
  add("drifted", [](const CaseResult& c) { return c.soak && c.soak->drifted; });
  add("stalled", [](const CaseResult& c) { return c.soak && c.soak->stalls > 0; });
  add("met hardware throttling", [](const CaseResult& c) { return c.soak && has_hardware_throttling(c); });
  return findings;
}

}  // namespace ringside
