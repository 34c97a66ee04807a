#include "bench/model/job_total.hpp"

#include <algorithm>
#include <map>

namespace ringside {

double weight_of(const CaseResult& result) {
  const Value* calls = find_field(result.params, "calls");
  if (const auto* whole = std::get_if<int64_t>(calls)) return static_cast<double>(*whole);
  const auto* real = std::get_if<double>(calls);
  return real == nullptr ? 0 : *real;
}

bool has_own_total(std::string_view axis) {
  constexpr auto kWays =
      name_list("backend", "memory", "ranks", "env", "plugin", "registered", "registration", "blocks", "mode",
                "cache", "fused", "graph", "algorithm", "timer", "cycle");
  return std::find(kWays.begin(), kWays.end(), axis) != kWays.end();
}

std::string job_id(const CaseResult& result) {
  const auto parts = split(result.id, '/');
  std::string id = "job";
  for (size_t i = 1; i < parts.size(); ++i) {
    const size_t equals = parts[i].find('=');
    if (equals == std::string_view::npos || has_own_total(parts[i].substr(0, equals)))
      id.append("/").append(parts[i]);
  }
  return id;
}

std::vector<JobTotal> job_totals(std::span<const CaseResult> cases) {
  std::vector<JobTotal> totals;
  std::map<std::string, size_t> positions;
  for (const CaseResult& result : cases) {
    const double calls = weight_of(result);
    if (calls <= 0) continue;
    const auto [entry, fresh] = positions.try_emplace(job_id(result), totals.size());
    if (fresh) totals.push_back({entry->first});
    JobTotal& total = totals[entry->second];
    total.calls += calls;
    if (result.status == CaseStatus::Ok && result.time_us) {
      total.shares.push_back({&result, calls * result.time_us->p50});
      total.time_us += total.shares.back().time_us;
    } else {
      total.untimed_calls += calls;
    }
  }
  for (JobTotal& total : totals) {
    std::stable_sort(total.shares.begin(), total.shares.end(),
                     [](const auto& a, const auto& b) { return a.time_us > b.time_us; });
  }
  return totals;
}

}  // namespace ringside
