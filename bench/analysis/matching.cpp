#include "bench/analysis/matching.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "bench/analysis/compare.hpp"
#include "bench/analysis/statistics.hpp"
#include "bench/ops/axes.hpp"
#include "bench/ops/job_total.hpp"

namespace ringside {
namespace {

CaseKey match_key(const CaseHistory& history, const CompareOptions& options) {
  if (!options.side_by_side) return history.key();
  CaseKey key = history.key().without(options.ignored_axes).without({"timer"});
  const auto* size_bytes = std::get_if<int64_t>(find_field(history.results.front()->params, "size_bytes"));
  if (size_bytes == nullptr || std::ranges::count(options.ignored_axes, "ranks") == 0) return key;
  // A size is rounded to suit the rank count, so here it need only agree to about 0.1%.
  key = key.without({"size"});
  key.parts.push_back({"size", fmt::to_string(std::round(256 * std::log2(*size_bytes)))});
  return key;
}

// How many cases of either side have a partner.
size_t cases_met(std::span<const CaseHistory> baseline, std::span<const CaseHistory> candidate,
                 const CompareOptions& options) {
  std::map<CaseKey, std::pair<size_t, size_t>> counts;
  for (const CaseHistory& history : baseline) ++counts[match_key(history, options)].first;
  for (const CaseHistory& history : candidate) ++counts[match_key(history, options)].second;
  size_t met = 0;
  for (const auto& [key, count] : counts)
    met += count.first > 0 && count.second > 0 ? count.first + count.second : 0;
  return met;
}

// Those in which one side has a value, or lacks one, as the other never does.
std::vector<std::string> differing_axes(std::span<const CaseHistory> baseline,
                                        std::span<const CaseHistory> candidate) {
  const auto parts_of = [](std::span<const CaseHistory> side) {
    std::set<CaseKey::Part> parts;
    for (const CaseHistory& history : side)
      std::ranges::move(history.key().parts, std::inserter(parts, parts.end()));
    return parts;
  };
  std::vector<CaseKey::Part> unshared;
  std::ranges::set_symmetric_difference(parts_of(baseline), parts_of(candidate),
                                        std::back_inserter(unshared));
  std::set<std::string> names;
  for (const CaseKey::Part& part : unshared) {
    const bool is_known = part.axis == "ranks" || std::ranges::count(axes(), part.axis, &Axis::name) > 0;
    if (is_known && std::ranges::count(kEssentialAxes, part.axis) == 0) names.insert(part.axis);
  }
  return {names.begin(), names.end()};
}

[[noreturn]] void refuse(const std::string& why) {
  throw InputError("cannot gate: {}; --side-by-side compares them without gating", why);
}

void require_one_method(const Match& match) {
  std::set<std::string> methods;
  for (const CaseHistory* history : {match.baseline, match.candidate}) {
    for (const CaseResult* result : history->timed) {
      const std::string source = field_text(result->resolved, "source");
      methods.insert(fmt::format("{} with the {} timer", source.empty() ? "ringside" : source,
                                 result->timer ? name_of(*result->timer) : "unknown"));
    }
  }
  if (methods.size() > 1)
    refuse(fmt::format("{} was measured by {}", match.baseline->id(), fmt::join(methods, " and by ")));
}

std::string job_id(const CaseHistory& history) { return job_key(*history.results[0]).text(); }

// Returns the case's median share.
double add_weighted(const CaseHistory& history, double calls, JobMatch::Side& side) {
  const std::vector<double> times_us = history.times_us();
  for (size_t launch = 0; launch < times_us.size(); ++launch)
    side.times_us[launch] += calls * times_us[launch];
  return calls * median(times_us);
}

JobMatch total_of(const std::vector<Match>& matches) {
  JobMatch job{{job_id(*matches[0].baseline)}, {job_id(*matches[0].candidate)}};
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

std::vector<Match> match_cases(std::span<const CaseHistory> baseline, std::span<const CaseHistory> candidate,
                               const CompareOptions& options) {
  std::map<CaseKey, std::vector<size_t>> by_key;
  for (size_t i = 0; i < candidate.size(); ++i) by_key[match_key(candidate[i], options)].push_back(i);
  std::vector<Match> matches;
  std::vector<bool> met(candidate.size());
  for (const CaseHistory& history : baseline) {
    const std::vector<size_t>& partners = by_key[match_key(history, options)];
    if (partners.empty()) matches.push_back({&history, nullptr});
    for (const size_t i : partners) {
      matches.push_back({&history, &candidate[i]});
      met[i] = true;
    }
  }
  for (size_t i = 0; i < candidate.size(); ++i) {
    if (!met[i]) matches.push_back({nullptr, &candidate[i]});
  }
  return matches;
}

void require_a_common_case(std::span<const CaseHistory> baseline, std::span<const CaseHistory> candidate,
                           const CompareOptions& options) {
  if (baseline.empty() || candidate.empty() || cases_met(baseline, candidate, options) > 0) return;
  const std::vector<std::string> more = axes_to_ignore(baseline, candidate, options);
  throw InputError("no case is on both sides: the baseline begins with {}, and the candidate with {}; {}",
                   baseline.front().id(), candidate.front().id(),
                   more.empty()
                       ? fmt::format("no --ignore would help, since cases that differ in {} never meet",
                                     fmt::join(kEssentialAxes, ", "))
                       : fmt::format("--ignore {} would make them match", fmt::join(more, ",")));
}

std::vector<std::string> axes_to_ignore(std::span<const CaseHistory> baseline,
                                        std::span<const CaseHistory> candidate, CompareOptions options) {
  options.side_by_side = true;
  const auto met_with = [&](const std::vector<std::string>& more) {
    CompareOptions wider = options;
    wider.ignored_axes.insert(wider.ignored_axes.end(), more.begin(), more.end());
    return cases_met(baseline, candidate, wider);
  };
  std::vector<std::string> needed = differing_axes(baseline, candidate);
  if (needed.empty()) return {};
  const size_t most = met_with(needed);
  for (const std::string& axis : std::vector(needed)) {
    std::vector<std::string> fewer = needed;
    std::erase(fewer, axis);
    if (met_with(fewer) == most) needed = std::move(fewer);
  }
  return needed;
}

void require_like_for_like(const LaunchSet& baseline, const LaunchSet& candidate,
                           std::span<const Match> matches) {
  if (const auto conflict = sharing_conflict(std::array{&baseline, &candidate})) refuse(*conflict);

  // A timer that was asked for is part of the id, so a change of it leaves a case unmatched on each side.
  std::map<CaseKey, const CaseHistory*> unmatched;
  for (const Match& match : matches) {
    if (match.baseline == nullptr) {
      const auto twin = unmatched.find(match.candidate->key().without({"timer"}));
      if (twin == unmatched.end()) continue;
      refuse(fmt::format("{} and {} differ in their timer", twin->second->id(), match.candidate->id()));
    }
    if (match.candidate == nullptr) {
      unmatched.emplace(match.baseline->key().without({"timer"}), match.baseline);
    } else {
      require_one_method(match);
    }
  }
}

std::vector<JobMatch> match_jobs(std::span<const Match> matches) {
  std::map<std::pair<std::string, std::string>, std::vector<Match>> by_job;
  std::map<std::string, size_t> unmatched;
  for (const Match& match : matches) {
    const CaseHistory& weighted = *(match.candidate != nullptr ? match.candidate : match.baseline);
    if (weight_of(*weighted.results[0]) <= 0) continue;
    if (match.baseline == nullptr || match.candidate == nullptr) {
      ++unmatched[job_id(weighted)];
    } else {
      by_job[{job_id(*match.baseline), job_id(weighted)}].push_back(match);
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
