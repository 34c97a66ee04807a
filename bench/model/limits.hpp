// What a config's `expect` asks of a case.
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

}  // namespace ringside
