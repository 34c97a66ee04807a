// What a config's `expect` asks of a case, and what else fails a run whose cases all ran.
#pragma once

#include <optional>

#include "bench/model/result.hpp"

namespace ringside {

struct Limits {
  std::optional<double> min_busbw_gb_s;
  std::optional<double> max_time_us;

  // Keeps the stricter of each.
  void tighten(const Limits& other);
};

// Sets the result's `expected` and `missed`. A case with no figure to show misses its limit.
void check_limits(const Limits& limits, CaseResult& result);

size_t cases_that_missed(const Report& report);

// Whether a GPU was slowed by anything but its power cap, which is ordinary under load.
bool is_hardware_throttling(const Throttling& gpu);
bool has_hardware_throttling(const CaseResult& result);

// A sentence on missed expectations, and on a soak's drift, stalls and hardware throttling. Empty for none.
std::string findings_of(const Report& report);

}  // namespace ringside
