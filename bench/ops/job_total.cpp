#include "bench/ops/job_total.hpp"

#include <algorithm>
#include <map>

#include "bench/ops/op.hpp"

namespace ringside {

double weight_of(const CaseResult& result) {
  const auto* real = std::get_if<double>(find_field(result.params, "calls"));
  return real != nullptr ? *real : static_cast<double>(whole_field(result.params, "calls"));
}

CaseKey job_key(const CaseResult& result) {
  CaseKey key(result.id);
  std::erase_if(key.parts, [](const CaseKey::Part& part) {
    const auto axis = std::ranges::find(axes(), part.axis, &Axis::name);
    return axis == axes().end() ? part.axis != "ranks" : !axis->says_how();
  });
  key.parts.insert(key.parts.begin(), {"op", "job"});
  return key;
}

std::vector<JobTotal> job_totals(std::span<const CaseResult> cases) {
  std::vector<JobTotal> totals;
  std::map<std::string, size_t> positions;
  for (const CaseResult& result : cases) {
    const double calls = weight_of(result);
    if (calls <= 0) continue;
    const auto [entry, fresh] = positions.try_emplace(job_key(result).text(), totals.size());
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
    std::ranges::stable_sort(total.shares,
                             [](const auto& a, const auto& b) { return a.time_us > b.time_us; });
  }
  return totals;
}

}  // namespace ringside
