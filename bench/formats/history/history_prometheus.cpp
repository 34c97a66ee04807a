// Prometheus' text format. history_output.hpp declares the function.
#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "bench/formats/escape.hpp"
#include "bench/formats/history/history_output.hpp"

namespace ringside {
namespace {

// With no control characters left, JSON escapes a string just as this format does.
std::string label(std::string_view name, std::string_view value) {
  return fmt::format("{{{}={}}}", name, json_string(plain_text(value)));
}

class Gauges {
 public:
  void begin(std::string_view name, std::string_view help) {
    name_ = fmt::format("ringside_history_{}", name);
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name_, help);
  }

  void add(double value, const std::string& labels = "") {
    text += fmt::format("{}{} {:.10g}\n", name_, labels, value);
  }

  std::string text;

 private:
  std::string name_;
};

std::optional<double> seconds_since_1970(const std::string& started) {
  std::tm time{};
  if (strptime(started.c_str(), "%Y-%m-%dT%H:%M:%S", &time) == nullptr) return {};
  return static_cast<double>(timegm(&time));
}

void add_cases(Gauges& gauges, const History& history) {
  gauges.begin("case_latest_seconds", "A case's time in the latest run.");
  for (const Series& series : history.series) {
    if (series.times_us.back() > 0) gauges.add(series.times_us.back() / 1e6, label("id", series.id));
  }
  std::map<std::string_view, double> before_us;  // the least before any of a case's standing slowdowns
  for (const Change& change : history.changes) {
    if (change.state != ChangeState::Stands || !change.is_of_time()) continue;
    double& least_us = before_us.try_emplace(change.id, change.before_us).first->second;
    least_us = std::min(least_us, change.before_us);
  }
  gauges.begin("case_slowdown_ratio",
               "A case's level over that before its standing slowdowns, or 1. Absent if it was not judged.");
  for (const Series& series : history.series) {
    if (series.stretches.empty() || series.is_gone) continue;
    gauges.add(series.level_us() / before_us.try_emplace(series.id, series.level_us()).first->second,
               label("id", series.id));
  }
}

}  // namespace

std::string history_to_prometheus(const History& history) {
  Gauges gauges;
  gauges.begin("exit_code", "0 for a pass, 1 while a finding stands, and 6 where the history cannot tell.");
  gauges.add(static_cast<int>(history.exit_code));
  gauges.begin("runs", "The runs in the history.");
  gauges.add(static_cast<double>(history.nights.size()));
  const auto latest = std::find_if(history.nights.rbegin(), history.nights.rend(),
                                   [](const Night& night) { return !night.started.empty(); });
  if (const auto start =
          latest == history.nights.rend() ? std::nullopt : seconds_since_1970(latest->started)) {
    gauges.begin("latest_run_timestamp_seconds", "When the latest run started.");
    gauges.add(*start);
  }
  gauges.begin("standing_changes", "The changes that stand, by kind.");
  for (const std::string_view kind : kNames<ChangeKind>) {
    const auto counts = [&](const Change& c) {
      return c.state == ChangeState::Stands && name_of(c.kind) == kind;
    };
    gauges.add(static_cast<double>(std::ranges::count_if(history.changes, counts)), label("kind", kind));
  }
  add_cases(gauges, history);
  return gauges.text;
}

}  // namespace ringside
