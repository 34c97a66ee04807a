#include "bench/analysis/pool.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace ringside {

void CaseHistory::add(const CaseResult& result) {
  results.push_back(&result);
  if (result.status == CaseStatus::Ok && result.time_us && result.time_us->p50 > 0) timed.push_back(&result);
}

std::vector<double> CaseHistory::times_us() const {
  std::vector<double> times;
  for (const CaseResult* result : timed) times.push_back(result->time_us.value_or(Summary{}).p50);
  return times;
}

const CaseResult* CaseHistory::with_status(CaseStatus status) const {
  const auto found = std::ranges::find(results, status, &CaseResult::status);
  return found == results.end() ? nullptr : *found;
}

const CaseResult* CaseHistory::failure() const {
  for (const CaseStatus status : {CaseStatus::WrongData, CaseStatus::Timeout, CaseStatus::Error}) {
    if (const CaseResult* result = with_status(status)) return result;
  }
  return nullptr;
}

std::vector<CaseHistory> case_histories(const LaunchSet& set) {
  const auto ended_well = [](const Launch& launch) { return launch.report.status == RunStatus::Ok; };
  const size_t good_launches = std::ranges::count_if(set.launches, ended_well);
  std::vector<CaseHistory> histories;
  std::unordered_map<std::string_view, size_t> positions;
  for (const Launch& launch : set.launches) {
    std::unordered_set<std::string_view> seen;
    for (const CaseResult& result : launch.report.cases) {
      if (!seen.insert(result.id).second)
        throw InputError("{} holds the case {} twice", launch.path, result.id);
      const auto [entry, fresh] = positions.emplace(result.id, histories.size());
      if (fresh) histories.push_back({.absences = good_launches});
      CaseHistory& history = histories[entry->second];
      history.add(result);
      if (ended_well(launch)) --history.absences;
    }
  }
  return histories;
}

}  // namespace ringside
