#include <fmt/core.h>

#include <map>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/analysis/cluster/run_places.hpp"
#include "bench/analysis/cluster/slow_groups.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

constexpr double kLeastLateUs = 100;  // a barrier alone lets ranks go tens of microseconds apart

std::vector<double> lateness_of(const CaseResult& result) {
  std::vector<double> lateness;
  for (const RankResult& rank : result.ranks) {
    if (rank.late_us) lateness.push_back(*rank.late_us);
  }
  return lateness;
}

struct Lateness {
  std::vector<double> late_us;  // in each case where the rank seems late
  int64_t proven = 0;           // of those cases, the ones where the clock error cannot account for it
  double error_us = 0;
  std::string example;
};

// Against the lower quartile, since most of the ranks may be late.
std::map<int, Lateness> lateness_by_rank(const Report& report) {
  std::map<int, Lateness> by_rank;
  for (const CaseResult& result : report.cases) {
    std::vector<double> all = lateness_of(result);
    if (all.size() < 2 || !result.time_us) continue;
    std::sort(all.begin(), all.end());
    const double usual_us = all[all.size() / 4];
    const double least_us = std::max(kLeastLateUs, result.time_us->p50 / 4);
    const double error_us = result.clock_error_us.value_or(0);
    const bool nearly_all = usual_us - all[0] >= least_us;  // they are late, or a few are early
    for (const RankResult& rank : result.ranks) {
      const double late_us = rank.late_us.value_or(0);
      if (2 * late_us < all.back()) continue;  // it still waits for the last rank, and holds up nobody
      const double beyond_us = late_us - usual_us - std::max(least_us, 4 * usual_us);
      if (beyond_us < 0 && !(nearly_all && late_us >= usual_us)) continue;
      Lateness& lateness = by_rank[rank.rank];
      lateness.late_us.push_back(late_us);
      lateness.proven += beyond_us >= error_us ? 1 : 0;
      lateness.error_us = std::max(lateness.error_us, error_us);
      if (lateness.example.empty()) lateness.example = result.id;
    }
  }
  return by_rank;
}

// Where all of a host's several ranks are late, the host is.
void promote_late_ranks(const Report& report, std::vector<Suspect>& suspects) {
  std::map<std::string, size_t> late_on;
  for (const Suspect& suspect : suspects) ++late_on[suspect.ends[0].host];
  for (const HostInfo& host : report.run.hosts) {
    if (host.ranks.size() < 2 || late_on[host.name] < host.ranks.size()) continue;
    for (Suspect& suspect : suspects) {
      if (suspect.ends[0].host != host.name) continue;
      suspect.evidence[0] = fmt::format("rank {} {}", suspect.ends[0].rank, suspect.evidence[0]);
      suspect.kind = SuspectKind::Host;
      suspect.ends[0] = {host.name};
    }
  }
}

// A rank that is late by enough to show at all is so in every case, though it matters less in the long ones.
bool find_late_ranks(const Report& report, RankPlaces& places, Diagnosis& diagnosis) {
  std::vector<double> times_us;
  for (const CaseResult& result : report.cases) {
    if (lateness_of(result).size() > 1 && result.time_us) times_us.push_back(result.time_us->p50);
  }
  for (const auto& [rank, lateness] : lateness_by_rank(report)) {
    const double late_us = median(lateness.late_us);
    const auto seen = std::ssize(lateness.late_us);
    const auto shown = std::max(seen, std::count_if(times_us.begin(), times_us.end(),
                                                    [&](double time_us) { return time_us < 4 * late_us; }));
    const std::string text = fmt::format(
        "starts {:.0f} us after the first rank (clock error {:.0f} us) in {} of the {} cases short enough to "
        "show it, such as {}",
        late_us, lateness.error_us, seen, shown, lateness.example);
    if (2 * lateness.proven > shown) {
      diagnosis.suspects.push_back(
          {SuspectKind::LateRank, {places[rank]}, "", static_cast<double>(lateness.proven), {text}});
    } else if (lateness.proven > 0 || 2 * seen > shown) {
      diagnosis.notes.push_back(fmt::format("rank {} {}", rank, text));
      diagnosis.verdict = Verdict::Inconclusive;
    }
  }
  promote_late_ranks(report, diagnosis.suspects);
  return !times_us.empty();
}

}  // namespace

// Its peers wait for it inside the call, so their times are the long ones. Only the starts tell.
std::optional<int> find_late_rank(const CaseResult& result) {
  std::vector<double> others = lateness_of(result);
  if (others.size() < 2 || !result.time_us) return {};
  std::sort(others.begin(), others.end());
  const double last_us = others.back();
  others.pop_back();
  const double usual_us = quantile_of_sorted(others, 0.5);
  const double least_us = std::max({kLeastLateUs, 4 * usual_us, result.time_us->p50 / 4});
  if (last_us - usual_us - result.clock_error_us.value_or(0) < least_us) return {};
  return std::find_if(result.ranks.begin(), result.ranks.end(),
                      [&](const RankResult& r) { return r.late_us == last_us; })
      ->rank;
}

Diagnosis diagnose_run(const Report& report, double slow_share) {
  RankPlaces places = places_of_ranks(report.run);
  Diagnosis diagnosis;
  const bool has_starts = find_late_ranks(report, places, diagnosis);
  const bool has_groups = find_slow_groups(report, slow_share, diagnosis);
  if (!has_starts)
    diagnosis.not_judged.emplace_back(
        "no case has the start times of several ranks, so none can be found late");
  if (!has_starts && !has_groups) cast_doubt(diagnosis);
  diagnosis.not_judged.emplace_back("this run does not time links one by one; 'ringside links' does");
  conclude(diagnosis, report.run.hosts.size());
  return diagnosis;
}

}  // namespace ringside
