#include "bench/analysis/cluster/diagnose_jobs.hpp"

#include <algorithm>
#include <utility>

namespace ringside {
namespace {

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
    auto part = std::ranges::find_if(parts, [&](const Report& each) {
      return std::ranges::equal(each.run.hosts, job.hosts, {}, &HostInfo::name, &HostInfo::name);
    });
    if (part == parts.end()) part = parts.insert(part, report);
    part->run.hosts = job.hosts;
    std::move(std::exchange(next, end), end, std::back_inserter(part->cases));
  }
  if (parts.empty()) parts.push_back(std::move(report));
  return parts;
}

}  // namespace

Diagnosis diagnose_jobs(Report report, double slow_share) {
  const size_t hosts = report.run.hosts.size();
  Diagnosis whole;
  for (const Report& part : split_by_hosts(std::move(report))) {
    const Diagnosis diagnosis = diagnose_run(part, slow_share);
    if (diagnosis.verdict == Verdict::Inconclusive) whole.verdict = Verdict::Inconclusive;
    whole.suspects.insert(whole.suspects.end(), diagnosis.suspects.begin(), diagnosis.suspects.end());
    for (const std::string& note : diagnosis.notes) {
      if (std::ranges::count(whole.notes, note) == 0) whole.notes.push_back(note);
    }
  }
  conclude(whole, hosts);
  return whole;
}

}  // namespace ringside
