// The diagnosis of ordinary runs, whose timings show late ranks, and slow groups where a case ran in several.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/analysis/cluster/run_facts.hpp"
#include "bench/analysis/expected/judge_cases.hpp"
#include "bench/analysis/expected/parts.hpp"
#include "bench/analysis/pool.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

constexpr double kLeastLateUs = 100;  // a barrier alone lets ranks go tens of microseconds apart

std::vector<double> lateness_of(const CaseResult& result) {
  std::vector<double> lateness;
  if (ranks_work_alone(result)) return lateness;
  for (const RankResult& rank : result.loaded_ranks()) {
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
    std::ranges::sort(all);
    const double usual_us = all[all.size() / 4];
    const double least_us = std::max(kLeastLateUs, result.time_us->p50 / 4);
    const double error_us = result.metrics.get("clock_error_us").value_or(0);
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
bool find_late_ranks(const Report& report, Diagnosis& diagnosis) {
  RankPlaces places = places_of_ranks(report.run);
  std::vector<double> times_us;
  for (const CaseResult& result : report.cases) {
    if (lateness_of(result).size() > 1 && result.time_us) times_us.push_back(result.time_us->p50);
  }
  for (const auto& [rank, lateness] : lateness_by_rank(report)) {
    const double late_us = median(lateness.late_us);
    const auto seen = std::ssize(lateness.late_us);
    const auto shown = std::max(
        seen, std::ranges::count_if(times_us, [&](double time_us) { return time_us < 4 * late_us; }));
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

// Hosts that ran side by side are among the groups, so only the ranks that worked alone are parts here.
bool judge_against_hardware(Report report, const ClusterFacts& facts, const Criteria& criteria,
                            Diagnosis& diagnosis) {
  check_gpu_model(report.run, criteria, diagnosis);
  note_unused_parts(facts, criteria.spec, diagnosis);
  const bool has_collectives = judge_collectives(report, facts, diagnosis);
  std::erase_if(report.cases, std::not_fn(ranks_work_alone));
  return judge_parts(report, {}, facts, criteria.threshold, diagnosis) || has_collectives;
}

Diagnosis diagnose_run(Report report, const Criteria& criteria) {
  Diagnosis diagnosis;
  const size_t hosts = report.run.hosts.size();
  const bool has_starts = find_late_ranks(report, diagnosis);
  const bool has_groups = find_slow_groups(report, criteria.threshold.share, diagnosis);
  const ClusterFacts facts = facts_of(report.run, criteria);
  note_unchecked_cases(report, facts, diagnosis);
  const bool has_expected = judge_against_hardware(std::move(report), facts, criteria, diagnosis);
  if (!has_starts)
    diagnosis.not_judged.emplace_back(
        "no case has the start times of several ranks, so none can be found late");
  if (!has_starts && !has_groups && !has_expected) cast_doubt(diagnosis);
  if (!has_expected && (criteria.spec.gpu || criteria.spec.nic_gbit_s)) {
    diagnosis.not_judged.emplace_back("no figure was judged against the spec");
    cast_doubt(diagnosis);
  }
  diagnosis.not_judged.emplace_back("this run does not time links one by one; 'ringside links' does");
  conclude(diagnosis, hosts);
  return diagnosis;
}

bool same_hosts(const std::vector<HostInfo>& a, const std::vector<HostInfo>& b) {
  return std::ranges::equal(a, b, {}, &HostInfo::name, &HostInfo::name);
}

// One report for each list of hosts that has cases.
std::vector<Report> split_by_hosts(Report report) {
  std::vector<CaseResult> cases = std::exchange(report.cases, {});
  std::vector<EarlierJob> jobs = report.run.resumed_from;
  jobs.push_back({report.run.started, std::ssize(cases), report.run.hosts});
  std::vector<Report> parts;
  auto next = cases.begin();
  for (const EarlierJob& job : jobs) {
    const auto end = next + std::clamp<int64_t>(job.cases, 0, cases.end() - next);
    if (next == end) continue;
    auto part = std::ranges::find_if(
        parts, [&](const Report& each) { return same_hosts(each.run.hosts, job.hosts); });
    if (part == parts.end()) part = parts.insert(part, report);
    part->run.hosts = job.hosts;
    std::move(std::exchange(next, end), end, std::back_inserter(part->cases));
  }
  if (parts.empty()) parts.push_back(std::move(report));
  return parts;
}

// Only launches on the same hosts can be pooled, since a rank's host is looked up in the pooled report.
std::vector<LaunchSet> sets_by_hosts(LaunchSet set) {
  std::vector<LaunchSet> sets;
  for (Launch& launch : set.launches) {
    if (launch.report.cases.empty() && set.launches.size() > 1) continue;
    auto known = std::ranges::find_if(sets, [&](const LaunchSet& each) {
      return same_hosts(each.launches[0].report.run.hosts, launch.report.run.hosts);
    });
    if (known == sets.end()) known = sets.insert(known, {set.path});
    known->launches.push_back(std::move(launch));
  }
  return sets;
}

}  // namespace

// Its peers wait for it inside the call, so their times are the long ones. Only the starts tell.
std::optional<int> find_late_rank(const CaseResult& result) {
  std::vector<double> others = lateness_of(result);
  if (others.size() < 2 || !result.time_us) return {};
  std::ranges::sort(others);
  const double last_us = others.back();
  others.pop_back();
  const double usual_us = quantile_of_sorted(others, 0.5);
  const double least_us = std::max({kLeastLateUs, 4 * usual_us, result.time_us->p50 / 4});
  if (last_us - usual_us - result.metrics.get("clock_error_us").value_or(0) < least_us) return {};
  return std::ranges::find(result.ranks, last_us, &RankResult::late_us)->rank;
}

Diagnosis diagnose_jobs(LaunchSet set, const Criteria& criteria,
                        const std::function<void(CaseResult&)>& load_lists) {
  // Pooling keeps one launch's findings for each case, so these are sought in every launch.
  Diagnosis findings;
  for (const Launch& launch : set.launches) {
    Diagnosis ending;
    note_status(ending, launch.report);
    add_part(findings, std::move(ending), set.launches.size() > 1 ? launch.path : "");
    for (const Report& part : split_by_hosts(launch.report)) add_part(findings, findings_of_cases(part));
  }
  Diagnosis whole;
  const std::vector<LaunchSet> sets = sets_by_hosts(std::move(set));
  if (sets.empty()) cast_doubt(whole);
  for (const LaunchSet& alike : sets) {
    for (Report& part : split_by_hosts(pool_launches(alike))) {
      for (CaseResult& result : part.cases) {
        load_lists(result);
        result.phases.clear();  // they are not judged, and hold most of an expert case's figures
      }
      add_part(whole, diagnose_run(std::move(part), criteria));
    }
  }
  add_part(whole, std::move(findings));
  return whole;
}

// A table that has no model, as of send_recv, does not spoil the verdict on the others.
Diagnosis diagnose_tables(const std::vector<Report>& tables, const Criteria& criteria) {
  Diagnosis whole;
  bool any_judged = false;
  for (const Report& table : tables) {
    const Report report = merge_tables({table}).at(0);
    Diagnosis part = findings_of_cases(report);
    note_status(part, report);
    if (report.status == RunStatus::WrongData)
      part.suspects.push_back(cluster_suspect("wrong data", {report.reason}));
    any_judged |= judge_against_hardware(report, facts_of(report.run, criteria), criteria, part);
    conclude(part, report.run.hosts.size());
    add_part(whole, std::move(part));
  }
  if (!any_judged) cast_doubt(whole);
  whole.not_judged.emplace_back(
      "a log gives one figure for all its ranks, so it names no part; 'ringside accept' does");
  return whole;
}

}  // namespace ringside
