#include "bench/analysis/compare.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/analysis/matching.hpp"
#include "bench/analysis/soak_history.hpp"
#include "bench/analysis/statistics.hpp"
#include "bench/analysis/step/step_matching.hpp"

namespace ringside {
namespace {

constexpr double kGateRisk = 0.05;       // of taking noise for a change, shared among all the cases
constexpr double kIntervalRisk = 0.025;  // at each end of the printed interval
constexpr double kThresholdRisk = 0.25;  // of taking a real change below the threshold for one above it

// The gate's decision on one case, from the median of each launch. docs/compare.md gives the reasoning.
class Judge {
 public:
  // `cases` is how many will be judged: the more there are, the stronger the evidence against each must be.
  Judge(const CompareOptions& options, size_t cases)
      : options_(options), case_risk_(std::min(kGateRisk / std::max<double>(cases, 1), kIntervalRisk)) {}

  // Sets `ratio` and `tested`, and returns the verdict. Each side has at least one time, and all are above 0.
  CaseVerdict weigh(std::span<const double> before_us, std::span<const double> after_us,
                    CaseComparison& result) {
    const std::vector<double> ratios = pairwise_ratios(before_us, after_us);
    const auto depth = [&](double risk) { return test_.depth(before_us.size(), after_us.size(), risk); };
    Ratio& ratio = result.ratio.emplace(Ratio{quantile_of_sorted(ratios, 0.5)});
    if (const auto outside = depth(kIntervalRisk))
      ratio.interval = {ratios[*outside], ratios.rbegin()[*outside]};

    const double limit = 1 + options_.threshold;
    const auto corrected = depth(case_risk_);
    if (!corrected || !ratio.interval) {
      if (!options_.allow_single_runs && !options_.side_by_side) return CaseVerdict::Inconclusive;
      if (ratio.estimate > limit) return CaseVerdict::Slower;
      return ratio.estimate < 1 / limit ? CaseVerdict::Faster : CaseVerdict::Same;
    }
    result.tested = true;
    const auto [low, high] = *ratio.interval;
    if (ratios[*corrected] > 1 && ratios[depth(kThresholdRisk).value_or(0)] > limit)
      return CaseVerdict::Slower;
    if (high < 1 && ratio.estimate < 1 / limit) return CaseVerdict::Faster;
    return low > limit || high >= 1 + ruled_out() ? CaseVerdict::Inconclusive : CaseVerdict::Same;
  }

  [[nodiscard]] size_t launches_needed() const { return group_size_needed(case_risk_); }

  // The least slowdown that a tested verdict of `same` rules out.
  [[nodiscard]] double ruled_out() const { return 2 * options_.threshold; }

 private:
  const CompareOptions& options_;
  double case_risk_;
  RankTest test_;
};

using Ruling = std::pair<CaseVerdict, std::string>;

CaseSide side_of(const CaseHistory* history) {
  if (history == nullptr) return {};
  if (history->timed.empty()) return {history->id()};
  CaseSide side{history->id(), history->timed.size(), median(history->times_us())};
  for (const Metric metric : {Metric("algbw_gb_s"), Metric("busbw_gb_s")}) {
    std::vector<double> rates;
    for (const CaseResult* result : history->timed) rates.push_back(result->metrics.get(metric).value_or(0));
    if (const double rate = median(rates); rate > 0) side.gb_s = rate;
  }
  return side;
}

bool is_timed(const CaseHistory* history) { return history != nullptr && !history->timed.empty(); }

std::optional<Ruling> failure_of(const Match& match) {
  for (const CaseHistory* history : {match.candidate, match.baseline}) {
    const CaseResult* failed = history == nullptr ? nullptr : history->failure();
    if (failed == nullptr) continue;
    return Ruling{
        parse_enum<CaseVerdict>("status", name_of(failed->status)),
        fmt::format("in the {}: {}", history == match.candidate ? "candidate" : "baseline", failed->reason)};
  }
  return std::nullopt;
}

// A ruling where the candidate has a time in a smaller share of its launches than the baseline has.
std::optional<Ruling> lost_launches(const CaseHistory& baseline, const CaseHistory& candidate) {
  const size_t before = baseline.results.size() + baseline.absences;
  const size_t after = candidate.results.size() + candidate.absences;
  if (candidate.timed.size() * before >= baseline.timed.size() * after) return std::nullopt;
  const std::string counts = fmt::format("timed in {} of {} launches, against {} of {} in the baseline",
                                         candidate.timed.size(), after, baseline.timed.size(), before);
  const CaseResult* skip = candidate.with_status(CaseStatus::Skipped);
  if (skip == nullptr) return Ruling{CaseVerdict::Missing, counts};
  return Ruling{CaseVerdict::NewlySkipped, fmt::format("{}: {}", counts, skip->reason)};
}

// The verdict where it does not rest on the times.
std::optional<Ruling> ruling_without_times(const Match& match) {
  if (auto failure = failure_of(match)) return failure;
  const auto [baseline, candidate] = match;
  const CaseResult* skip = candidate == nullptr ? nullptr : candidate->with_status(CaseStatus::Skipped);
  if (!is_timed(baseline)) {
    if (is_timed(candidate)) return Ruling{CaseVerdict::New, "the baseline has no time for it"};
    return Ruling{CaseVerdict::Skipped, skip == nullptr ? "neither side has a time for it" : skip->reason};
  }
  if (candidate == nullptr) return Ruling{CaseVerdict::Missing, "the candidate does not have it"};
  if (is_timed(candidate)) return lost_launches(*baseline, *candidate);
  if (skip != nullptr) return Ruling{CaseVerdict::NewlySkipped, skip->reason};
  return Ruling{CaseVerdict::Missing, "the candidate has no time for it"};
}

ExitCode exit_code_for(CaseVerdict verdict, bool gating) {
  if (verdict == CaseVerdict::WrongData) return ExitCode::WrongData;
  if (verdict == CaseVerdict::Timeout) return ExitCode::Timeout;
  if (verdict == CaseVerdict::Error) return ExitCode::Failure;
  if (verdict == CaseVerdict::MissedExpectation || verdict == CaseVerdict::FailedSoak)
    return ExitCode::Finding;
  if (!gating || verdict > CaseVerdict::Inconclusive) return ExitCode::Ok;
  return verdict == CaseVerdict::Inconclusive ? ExitCode::Inconclusive : ExitCode::Finding;
}

void judge_times(const Match& match, Judge& judge, CaseComparison& result) {
  result.verdict = judge.weigh(match.baseline->times_us(), match.candidate->times_us(), result);
  if (result.verdict == CaseVerdict::Slower) find_growth(*match.baseline, *match.candidate, result);
  if (result.verdict == CaseVerdict::Slower || result.verdict == CaseVerdict::Faster) {
    const std::string changes = resolved_changes(*match.baseline, *match.candidate);
    result.detail += (result.detail.empty() || changes.empty() ? "" : "; ") + changes;
  } else if (result.verdict == CaseVerdict::Inconclusive) {
    result.detail = result.tested ? "the launches vary too much to tell" : "too few launches";
    result.only_lacks_launches = !result.tested;
  }
}

// What made a case fail its own run, whatever its time is against the other side's.
struct OwnFailure {
  CaseVerdict verdict;
  std::string_view what;
  std::vector<std::string> (*sentences)(const CaseResult&);
};

constexpr std::array<OwnFailure, 2> kOwnFailures{{
    {CaseVerdict::MissedExpectation, "missed an expectation", [](const CaseResult& c) { return c.missed; }},
    {CaseVerdict::FailedSoak, "failed its soak", soak_findings},
}};

// The gate only notes these in the baseline, or the change that mends them could never pass.
void judge_own_failures(const Match& match, bool gating, CaseComparison& result) {
  if (result.verdict < CaseVerdict::MissedExpectation) return;
  std::vector<std::string> notes;
  CaseVerdict verdict = result.verdict;
  const auto look_at = [&](const CaseHistory* history, std::string_view side, bool counts) {
    if (history == nullptr) return;
    for (const OwnFailure& kind : kOwnFailures) {
      std::vector<const CaseResult*> failed = history->results;
      std::erase_if(failed, [&](const CaseResult* each) { return kind.sentences(*each).empty(); });
      if (failed.empty()) continue;
      if (counts) verdict = std::min(verdict, kind.verdict);
      notes.push_back(fmt::format("the {} {} in {} of {} launches: {}", side, kind.what, failed.size(),
                                  history->results.size(), fmt::join(kind.sentences(*failed.front()), "; ")));
    }
  };
  look_at(match.candidate, "candidate", true);
  look_at(match.baseline, "baseline", !gating);
  if (verdict != result.verdict && result.verdict <= CaseVerdict::Slower)
    notes.push_back(fmt::format("it is also {}", name_of(result.verdict)));
  result.verdict = verdict;
  result.only_lacks_launches &= notes.empty();
  if (!result.detail.empty()) notes.push_back(result.detail);
  result.detail = fmt::to_string(fmt::join(notes, "; "));
}

RuledOut ruled_out_in(const std::vector<CaseComparison>& cases, const Judge& judge) {
  RuledOut ruled_out{.slowdown = judge.ruled_out()};
  for (const CaseComparison& each : cases) {
    if (each.verdict != CaseVerdict::Same && each.verdict != CaseVerdict::Faster) continue;
    if (!each.tested || !each.ratio || !each.ratio->interval) {
      ++ruled_out.untested_cases;
      continue;
    }
    const double possible = each.ratio->interval->high - 1;
    if (ruled_out.cases++ > 0 && possible <= ruled_out.largest_possible) continue;
    ruled_out.largest_possible = possible;
    ruled_out.largest_in = each.id();
  }
  return ruled_out;
}

CaseComparison judge_job(const JobMatch& job, Judge& judge) {
  const auto side = [](const JobMatch::Side& s) {
    return CaseSide{s.id, s.times_us.size(), median(s.times_us)};
  };
  CaseComparison result{side(job.baseline), side(job.candidate)};
  result.verdict = judge.weigh(job.baseline.times_us, job.candidate.times_us, result);
  result.is_job = true;
  result.detail = "the job's total";
  if (job.left_out > 0)
    result.detail += fmt::format(", less {} not timed throughout", counted(job.left_out, "case"));
  if (const Growth& most = job.largest_growth; result.verdict == CaseVerdict::Slower) {
    result.detail += fmt::format("; the most growth is in {}, from {:.0f} to {:.0f} us", most.name,
                                 most.baseline_us, most.candidate_us);
  }
  return result;
}

CaseComparison judge_step(const StepMatch& step, Judge& judge) {
  const auto side = [](const StepHistory& history) {
    return CaseSide{history.costs.front().key.text(), history.costs.size(), median(history.times_us())};
  };
  CaseComparison result{side(step.baseline), side(step.candidate)};
  result.verdict = judge.weigh(step.baseline.rank_us_per_token(), step.candidate.rank_us_per_token(), result);
  result.is_job = true;
  result.detail = step.detail();
  return result;
}

}  // namespace

Comparison compare(const LaunchSet& baseline, const LaunchSet& candidate, const CompareOptions& options) {
  const bool gating = !options.side_by_side;
  const std::vector<CaseHistory> before = case_histories(baseline);
  const std::vector<CaseHistory> after = case_histories(candidate);
  const std::vector<Match> matches = match_cases(before, after, options);
  const StepMatches steps = match_steps(baseline, candidate, options);
  if (gating) require_like_for_like(baseline, candidate, matches);
  // The steps of two plans need have no call in common.
  if (!gating && steps.matches.empty() && steps.notes.empty()) require_a_common_case(before, after, options);

  const size_t timed = std::ranges::count_if(
      matches, [](const Match& match) { return is_timed(match.baseline) && is_timed(match.candidate); });
  // A step's time replaces the plain sum of its cases, which would count the GEMMs beside a call again.
  const std::vector<JobMatch> jobs = steps.on_both_sides ? std::vector<JobMatch>() : match_jobs(matches);
  Judge judge(options, timed + jobs.size() + steps.matches.size());
  Comparison result{options,
                    {baseline.path, baseline.launches.size()},
                    {candidate.path, candidate.launches.size()},
                    judge.launches_needed(),
                    launch_problems(baseline),
                    find_differences(baseline, candidate)};
  for (Finding& problem : launch_problems(candidate)) result.problems.push_back(std::move(problem));

  for (const JobMatch& job : jobs) result.cases.push_back(judge_job(job, judge));
  result.notes = steps.notes;
  size_t untested = 0;
  for (const StepMatch& step : steps.matches) {
    const CaseComparison& judged = result.cases.emplace_back(judge_step(step, judge));
    untested += judged.tested ? 0 : 1;
    if (!gating) result.choices.push_back(step.choice(judged.verdict));
  }
  std::vector<double> ratios;
  for (const Match& match : matches) {
    CaseComparison each{side_of(match.baseline), side_of(match.candidate)};
    if (const auto ruling = ruling_without_times(match)) {
      std::tie(each.verdict, each.detail) = *ruling;
    } else {
      judge_times(match, judge, each);
      untested += each.tested ? 0 : 1;
      ratios.push_back(each.ratio.value_or(Ratio{1}).estimate);
    }
    judge_own_failures(match, gating, each);
    result.cases.push_back(std::move(each));
  }
  for (CaseComparison& each : result.cases) {
    each.exit_code = exit_code_for(each.verdict, gating);
    result.exit_code = graver(result.exit_code, each.exit_code);
  }
  std::ranges::stable_sort(result.cases, {}, &CaseComparison::verdict);
  result.ruled_out = ruled_out_in(result.cases, judge);

  if (!ratios.empty()) result.overall_ratio = geometric_mean(ratios);
  if (!gating && steps.matches.empty()) result.suggested_axes = axes_to_ignore(before, after, options);
  if (!gating && untested > 0) {
    result.notes.push_back(fmt::format("{} judged by the ratio alone, since a test needs {} launches a side",
                                       counted(untested, "case"), result.launches_needed));
  }
  if (timed == 0 && steps.matches.empty())
    result.problems.push_back({"no times", "no case has a time on both sides", ExitCode::Inconclusive});
  if (gating && untested > 0 && !options.allow_single_runs) {
    result.problems.push_back(
        {"too few launches",
         fmt::format("judging {} needs {} launches a side; --allow-single-runs judges by the ratio alone",
                     counted(timed, "case"), result.launches_needed),
         ExitCode::Inconclusive});
  }
  result.exit_code = graver(result.exit_code, exit_code_for(RunStatus::Ok, result.problems));
  return result;
}

}  // namespace ringside
