#include <fmt/core.h>

#include <cmath>
#include <map>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

constexpr double kLeastLateUs = 100;  // a barrier alone lets ranks go tens of microseconds apart

using HostOfRank = std::map<int, std::string>;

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
      suspect.ends[0].rank = -1;
    }
  }
}

// A rank that is late by enough to show at all is so in every case, though it matters less in the long ones.
bool find_late_ranks(const Report& report, HostOfRank& host_of, Diagnosis& diagnosis) {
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
          {SuspectKind::LateRank, {{host_of[rank], rank}}, "", static_cast<double>(lateness.proven), {text}});
    } else if (lateness.proven > 0 || 2 * seen > shown) {
      diagnosis.notes.push_back(fmt::format("rank {} {}", rank, text));
      diagnosis.verdict = Verdict::Inconclusive;
    }
  }
  promote_late_ranks(report, diagnosis.suspects);
  return !times_us.empty();
}

// Empty unless the case ran in three or more equal groups, each within a host.
std::map<std::string, Summary> times_by_host(const CaseResult& result, HostOfRank& host_of) {
  std::map<std::string, Summary> times;
  for (const GroupResult& group : result.groups) {
    if (group.ranks.empty() || group.ranks.size() != result.groups[0].ranks.size()) return {};
    const std::string host = host_of[group.ranks[0]];
    if (std::any_of(group.ranks.begin(), group.ranks.end(), [&](int rank) { return host_of[rank] != host; }))
      return {};
    if (group.time_us.p50 > times[host].p50) times[host] = group.time_us;
  }
  if (times.size() < 3) times.clear();
  return times;
}

bool find_slow_hosts(const Report& report, HostOfRank& host_of, double slow_share, Diagnosis& diagnosis) {
  std::map<std::string, std::vector<double>> losses;
  size_t cases = 0;
  for (const CaseResult& result : report.cases) {
    const std::map<std::string, Summary> times = times_by_host(result, host_of);
    if (times.empty()) continue;
    ++cases;
    std::vector<double> medians;
    std::vector<double> ranges;
    for (const auto& [host, time_us] : times) {
      medians.push_back(time_us.p50);
      ranges.push_back(time_us.p75 - time_us.p25);
    }
    const double typical_us = median(medians);
    for (double& time_us : medians) time_us = std::abs(time_us - typical_us);
    const double noise_us = std::max(8 * median(medians), 3 * median(ranges));
    for (const auto& [host, time_us] : times) {
      const double loss = 1 - typical_us / time_us.p50;
      if (loss > slow_share && time_us.p50 - typical_us > noise_us) losses[host].push_back(loss);
    }
  }
  for (const auto& [host, lost] : losses) {
    const std::string text = fmt::format("its group is {:.0f}% below the other hosts' rate in {} of {} cases",
                                         100 * median(lost), lost.size(), cases);
    if (3 * lost.size() >= cases) {
      diagnosis.suspects.push_back({SuspectKind::Host, {{host}}, "", median(lost) * lost.size(), {text}});
    } else {
      diagnosis.notes.push_back(fmt::format("{}: {}", host, text));
    }
  }
  return cases > 0;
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
  HostOfRank host_of;
  for (const HostInfo& host : report.run.hosts) {
    for (const int rank : host.ranks) host_of[rank] = host.name;
  }
  Diagnosis diagnosis;
  const bool has_starts = find_late_ranks(report, host_of, diagnosis);
  const bool has_groups = find_slow_hosts(report, host_of, slow_share, diagnosis);
  if (!has_starts)
    diagnosis.notes.emplace_back("no case has the start times of several ranks, so none can be found late");
  if (!has_starts && !has_groups) diagnosis.verdict = Verdict::Inconclusive;
  diagnosis.notes.emplace_back("this run does not time links one by one; 'ringside links' does");
  conclude(diagnosis, report.run.hosts.size());
  note_status(diagnosis, report);
  return diagnosis;
}

}  // namespace ringside
