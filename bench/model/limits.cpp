#include "bench/model/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ringside {

void Limits::tighten(const Limits& other) {
  min_busbw_gb_s = std::max(min_busbw_gb_s, other.min_busbw_gb_s);  // an absent one is the lesser
  if (!max_time_us || (other.max_time_us && other.max_time_us < max_time_us)) max_time_us = other.max_time_us;
}

void check_limits(const Limits& limits, CaseResult& result) {
  result.expected.clear();
  result.missed.clear();
  if (const auto& least = limits.min_busbw_gb_s) {
    result.expected.emplace_back("min_busbw_gb_s", *least);
    if (!result.busbw_gb_s) {
      result.missed.push_back(
          fmt::format("no bus bandwidth was measured, and at least {} GB/s is expected", *least));
    } else if (*result.busbw_gb_s < *least) {
      result.missed.push_back(fmt::format("bus bandwidth is {:.5g} GB/s, and at least {} is expected",
                                          *result.busbw_gb_s, *least));
    }
  }
  if (const auto& most = limits.max_time_us) {
    result.expected.emplace_back("max_time_us", *most);
    if (!result.time_us) {
      result.missed.push_back(fmt::format("no time was measured, and at most {} us is expected", *most));
    } else if (result.time_us->p50 > *most) {
      result.missed.push_back(
          fmt::format("time is {:.2f} us, and at most {} is expected", result.time_us->p50, *most));
    }
  }
}

size_t cases_that_missed(const Report& report) {
  const auto missed = [](const CaseResult& result) { return !result.missed.empty(); };
  return static_cast<size_t>(std::count_if(report.cases.begin(), report.cases.end(), missed));
}

bool is_hardware_throttling(const Throttling& gpu) {
  return std::ranges::any_of(gpu.reasons, [](const std::string& reason) { return reason != "power_cap"; });
}

bool has_hardware_throttling(const CaseResult& result) {
  return result.clocks && std::ranges::any_of(result.clocks->throttled, is_hardware_throttling);
}

std::string findings_of(const Report& report) {
  std::vector<std::string> findings;
  const auto add = [&](std::string_view what, auto holds) {
    if (const auto count = std::ranges::count_if(report.cases, holds); count > 0)
      findings.push_back(fmt::format("{} of {} cases {}", count, report.cases.size(), what));
  };
  add("missed an expectation", [](const CaseResult& c) { return !c.missed.empty(); });
  add("drifted", [](const CaseResult& c) { return c.soak && c.soak->drifted; });
  add("stalled", [](const CaseResult& c) { return c.soak && c.soak->stalls > 0; });
  add("met hardware throttling", [](const CaseResult& c) { return c.soak && has_hardware_throttling(c); });
  return fmt::format("{}", fmt::join(findings, "; "));
}

}  // namespace ringside
