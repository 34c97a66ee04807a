// What a config's `expect` asks of a case, and what else fails a run whose cases all ran.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bench/model/outcome.hpp"
#include "bench/model/result.hpp"

namespace ringside {

// A limit that an expectation may set: the least or the most of a metric, or of the median time.
struct LimitKind {
  std::string key;               // min_NAME or max_NAME
  std::optional<Metric> metric;  // none for the time
  bool is_least = false;
};
const std::vector<LimitKind>& limit_kinds();

struct Limits {
  std::map<std::string, double> by_key;

  // Keeps the stricter of each.
  void tighten(const Limits& other);
};

// Sets the result's `expected` and `missed`. A case with no figure to show misses its limit.
void check_limits(const Limits& limits, CaseResult& result);

size_t cases_that_missed(const Report& report);

// Whether a GPU was slowed by anything but its power cap, which is ordinary under load.
bool is_hardware_throttling(const Throttling& gpu);
bool has_hardware_throttling(const CaseResult& result);

// Missed expectations, and a soak's drift, stalls and hardware throttling.
Findings findings_of(const Report& report);

}  // namespace ringside
