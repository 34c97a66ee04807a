#include "bench/analysis/cluster/diagnose_jobs.hpp"

#include <algorithm>
#include <utility>

#include "bench/analysis/cluster/case_findings.hpp"
#include "bench/analysis/pool.hpp"

namespace ringside {
namespace {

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
std::vector<LaunchSet> sets_by_hosts(const LaunchSet& set) {
  std::vector<LaunchSet> sets;
  for (const Launch& launch : set.launches) {
    if (launch.report.cases.empty() && set.launches.size() > 1) continue;
    auto known = std::ranges::find_if(sets, [&](const LaunchSet& each) {
      return same_hosts(each.launches[0].report.run.hosts, launch.report.run.hosts);
    });
    if (known == sets.end()) known = sets.insert(known, {set.path});
    known->launches.push_back(launch);
  }
  return sets;
}

}  // namespace

Diagnosis diagnose_jobs(const LaunchSet& set, double slow_share,
                        const std::function<void(CaseResult&)>& load_lists) {
  Diagnosis whole;
  const std::vector<LaunchSet> sets = sets_by_hosts(set);
  if (sets.empty()) cast_doubt(whole);
  for (const LaunchSet& alike : sets) {
    for (Report& part : split_by_hosts(pool_launches(alike))) {
      for (CaseResult& result : part.cases) {
        load_lists(result);
        result.phases.clear();  // they are not judged, and hold most of an expert case's figures
      }
      add_part(whole, diagnose_run(part, slow_share));
    }
  }
  // Pooling keeps one launch's findings for each case, so these are sought in every launch.
  for (const Launch& launch : set.launches) {
    Diagnosis ending;
    note_status(ending, launch.report);
    add_part(whole, std::move(ending), set.launches.size() > 1 ? launch.path : "");
    for (const Report& part : split_by_hosts(launch.report)) add_part(whole, findings_of_cases(part));
  }
  return whole;
}

}  // namespace ringside
