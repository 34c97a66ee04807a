#include "bench/analysis/case_history.hpp"

#include <fmt/core.h>

#include <unordered_map>
#include <utility>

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
  const auto found =
      std::find_if(results.begin(), results.end(), [&](auto* each) { return each->status == status; });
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
  const auto good_launches =
      static_cast<size_t>(std::count_if(set.launches.begin(), set.launches.end(), ended_well));
  std::vector<CaseHistory> histories;
  std::vector<const Launch*> last_seen;
  std::unordered_map<std::string_view, size_t> positions;
  for (const Launch& launch : set.launches) {
    for (const CaseResult& result : launch.report.cases) {
      const auto [entry, fresh] = positions.emplace(result.id, histories.size());
      if (fresh) {
        histories.push_back({.absences = good_launches});
        last_seen.push_back(nullptr);
      }
      if (std::exchange(last_seen[entry->second], &launch) == &launch) {
        throw InputError(fmt::format("{} holds the case {} twice", launch.path, result.id));
      }
      CaseHistory& history = histories[entry->second];
      history.add(result);
      if (ended_well(launch)) --history.absences;
    }
  }
  return histories;
}

std::string id_without(std::string_view id, std::span<const std::string> axes) {
  constexpr auto kUnnamed = name_list("op", "backend", "memory");
  const auto parts = split(id, '/');
  std::string rest;
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::string_view axis = i < kUnnamed.size() ? kUnnamed[i] : parts[i].substr(0, parts[i].find('='));
    if (std::find(axes.begin(), axes.end(), axis) == axes.end())
      rest.append(rest.empty() ? "" : "/").append(parts[i]);
  }
  return rest;
}

}  // namespace ringside
