#include "bench/analysis/job_matches.hpp"

#include <algorithm>
#include <map>

#include "bench/analysis/statistics.hpp"
#include "bench/model/job_total.hpp"

namespace ringside {
namespace {

// Returns the case's median share.
double add_weighted(const CaseHistory& history, double calls, JobMatch::Side& side) {
  const std::vector<double> times_us = history.times_us();
  for (size_t launch = 0; launch < times_us.size(); ++launch)
    side.times_us[launch] += calls * times_us[launch];
  return calls * median(times_us);
}

JobMatch total_of(const std::vector<Match>& matches) {
  JobMatch job{{job_id(*matches[0].baseline->results[0])}, {job_id(*matches[0].candidate->results[0])}};
  for (const auto& [baseline, candidate] : matches) {
    job.baseline.times_us.resize(std::max(job.baseline.times_us.size(), baseline->timed.size()));
    job.candidate.times_us.resize(std::max(job.candidate.times_us.size(), candidate->timed.size()));
  }
  for (const auto& [baseline, candidate] : matches) {
    if (baseline->timed.empty() || baseline->timed.size() < job.baseline.times_us.size() ||
        candidate->timed.empty() || candidate->timed.size() < job.candidate.times_us.size()) {
      ++job.left_out;
      continue;
    }
    const double calls = weight_of(*candidate->results[0]);
    const Growth growth{candidate->id(), add_weighted(*baseline, calls, job.baseline),
                        add_weighted(*candidate, calls, job.candidate)};
    const Growth& largest = job.largest_growth;
    if (growth.candidate_us - growth.baseline_us > largest.candidate_us - largest.baseline_us)
      job.largest_growth = growth;
  }
  return job;
}

}  // namespace

std::vector<JobMatch> match_jobs(std::span<const Match> matches) {
  std::map<std::pair<std::string, std::string>, std::vector<Match>> by_job;
  std::map<std::string, size_t> unmatched;
  for (const Match& match : matches) {
    const CaseResult& weighted = *(match.candidate != nullptr ? match.candidate : match.baseline)->results[0];
    if (weight_of(weighted) <= 0) continue;
    if (match.baseline == nullptr || match.candidate == nullptr) {
      ++unmatched[job_id(weighted)];
    } else {
      by_job[{job_id(*match.baseline->results[0]), job_id(weighted)}].push_back(match);
    }
  }
  std::vector<JobMatch> jobs;
  for (const auto& [ids, cases] : by_job) {
    JobMatch job = total_of(cases);
    if (job.left_out == cases.size()) continue;
    job.left_out += unmatched[ids.first] + (ids.first == ids.second ? 0 : unmatched[ids.second]);
    jobs.push_back(std::move(job));
  }
  return jobs;
}

}  // namespace ringside
