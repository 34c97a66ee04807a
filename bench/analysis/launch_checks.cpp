#include "bench/analysis/compare.hpp"

#include <algorithm>
#include <map>

namespace ringside {
namespace {

// The start, whether ranks shared a GPU, and each case's times.
using Fingerprint = std::tuple<std::string, bool, std::vector<std::array<double, 4>>>;

// Of the first job that worked on a run, since copies of an unfinished run may each have been resumed.
Fingerprint fingerprint_of(const Report& report) {
  const std::vector<EarlierJob>& earlier = report.run.resumed_from;
  const int64_t cases = std::min(std::ssize(report.cases), earlier.empty() ? INT64_MAX : earlier[0].cases);
  std::vector<std::array<double, 4>> times;
  for (int64_t i = 0; i < cases; ++i) {
    if (const auto& time = report.cases[i].time_us)
      times.push_back({time->p50, time->mean, time->min, time->max});
  }
  return {earlier.empty() ? report.run.started : earlier[0].started, report.run.shared_gpu, std::move(times)};
}

}  // namespace

Findings launch_problems(const LaunchSet& set, bool needs_cases) {
  Findings problems;
  for (const auto& [path, report] : set.launches) {
    const int64_t cases = std::ssize(report.cases);
    if (report.status != RunStatus::Ok) {
      problems.push_back(
          {path,
           fmt::format("{}{}{}", name_of(report.status), report.reason.empty() ? "" : ": ", report.reason),
           report.status == RunStatus::Incomplete ? ExitCode::Finding : exit_code_for(report.status)});
    } else if (needs_cases && cases < report.run.planned_cases) {
      problems.push_back(
          {path, fmt::format("cut short after {} of {} cases", cases, report.run.planned_cases)});
    } else if (needs_cases && cases == 0) {
      problems.push_back({path, "it has no cases"});
    }
  }
  return problems;
}

std::optional<Copy> find_copy(std::span<const LaunchSet* const> sets) {
  // Another tool's log gives no start, and rounds its times, so a few of those may agree by chance.
  constexpr size_t kMostByChance = 3;
  std::map<Fingerprint, std::vector<const Launch*>> alike;
  for (const LaunchSet* set : sets) {
    for (const Launch& launch : set->launches) {
      if (launch.report.status != RunStatus::Ok) continue;
      auto& [print, launches] = *alike.try_emplace(fingerprint_of(launch.report)).first;
      const auto& [started, shared_gpu, times] = print;
      if (launches.size() * times.size() > (started.empty() ? kMostByChance : 0))
        return Copy{launches[0], &launch};
      launches.push_back(&launch);
    }
  }
  return std::nullopt;
}

void require_no_copies(const LaunchSet& set) {
  if (const std::optional<Copy> copy = find_copy(std::array{&set})) {
    throw InputError("{} and {} are copies of one launch, with the same times; remove one", copy->first->path,
                     copy->second->path);
  }
}

std::optional<std::string> sharing_conflict(std::span<const LaunchSet* const> sets) {
  const Launch* with = nullptr;
  const Launch* without = nullptr;
  for (const LaunchSet* set : sets) {
    for (const Launch& launch : set->launches) {
      if (launch.report.run.ranks > 0) (launch.report.run.shared_gpu ? with : without) = &launch;
    }
  }
  if (with == nullptr || without == nullptr) return std::nullopt;
  return "ranks shared a GPU in " + with->path + " and did not in " + without->path;
}

}  // namespace ringside
