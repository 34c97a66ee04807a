#include "bench/analysis/copies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace ringside {
namespace {

// Of the first job that worked on a run.
struct Fingerprint {
  std::string started;
  bool shared_gpu = false;
  std::vector<std::array<double, 4>> times;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0 that this generates
  auto operator<=>(const Fingerprint&) const = default;
};

// Copies of an unfinished run that were each resumed share the first job's cases.
Fingerprint fingerprint_of(const Report& report) {
  const std::vector<EarlierJob>& earlier = report.run.resumed_from;
  Fingerprint print{earlier.empty() ? report.run.started : earlier[0].started, report.run.shared_gpu};
  const int64_t cases = std::min(std::ssize(report.cases), earlier.empty() ? INT64_MAX : earlier[0].cases);
  for (int64_t i = 0; i < cases; ++i) {
    if (const auto& time = report.cases[i].time_us)
      print.times.push_back({time->p50, time->mean, time->min, time->max});
  }
  return print;
}

}  // namespace

std::optional<Copy> find_copy(std::span<const LaunchSet* const> sets) {
  // Another tool's log gives no start, and rounds its times, so a few of those may agree by chance.
  constexpr size_t kMostByChance = 3;
  std::map<Fingerprint, std::vector<const Launch*>> alike;
  for (const LaunchSet* set : sets) {
    for (const Launch& launch : set->launches) {
      if (launch.report.status != RunStatus::Ok) continue;
      auto& [print, launches] = *alike.try_emplace(fingerprint_of(launch.report)).first;
      const size_t repeated_times = launches.size() * print.times.size();
      if (repeated_times > (print.started.empty() ? kMostByChance : 0)) return Copy{launches[0], &launch};
      launches.push_back(&launch);
    }
  }
  return std::nullopt;
}

void require_no_copies(const LaunchSet& set) {
  if (const std::optional<Copy> copy = find_copy(std::array{&set})) {
    throw InputError(fmt::format("{} and {} are copies of one launch, with the same times; remove one",
                                 copy->first->path, copy->second->path));
  }
}

}  // namespace ringside
