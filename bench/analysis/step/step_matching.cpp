#include "bench/analysis/step/step_matching.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

std::map<CaseKey, StepHistory> histories_of(const LaunchSet& set) {
  std::map<CaseKey, StepHistory> histories;
  for (const Launch& launch : set.launches) {
    const std::optional<StepInfo>& step = launch.report.run.step;
    if (!step) continue;
    for (StepCost& cost : step_costs(launch.report)) {
      if (cost.time_us() <= 0) continue;
      StepHistory& history = histories[cost.key];
      if (history.costs.empty() || cost.lacking_calls < history.costs.front().lacking_calls)
        history = {*step};
      if (history.costs.empty() || cost.timed == history.costs.front().timed)
        history.costs.push_back(std::move(cost));
    }
  }
  return histories;
}

CaseKey match_key(const CaseKey& key, const CompareOptions& options) {
  return options.side_by_side ? key.without(options.ignored_axes).without({"timer", "ranks"}) : key;
}

// Empty where they can be compared.
std::string obstacle(const StepHistory& baseline, const StepHistory& candidate) {
  if (baseline.step.parameters != candidate.step.parameters || baseline.step.phase != candidate.step.phase)
    return "they are of different models or phases";
  if (baseline.step.sequence != candidate.step.sequence)
    return "their sequences differ in length, and so does the attention that both leave out";
  if (baseline.step.altered != candidate.step.altered)
    return "in one of them " + std::max(baseline.step.altered, candidate.step.altered);
  if (baseline.is_whole() && candidate.is_whole()) return {};
  if (baseline.costs.front().timed == candidate.costs.front().timed &&
      baseline.step.plan == candidate.step.plan)
    return {};
  return fmt::format("the {} did not time the whole of its plan",
                     baseline.is_whole() ? "candidate" : "baseline");
}

// The median time of each kind of parallelism, and of the GEMMs.
std::map<std::string, double> parts_us(const StepHistory& history) {
  std::map<std::string, std::vector<double>> times_us;
  for (const StepCost& cost : history.costs) {
    times_us["GEMMs"].push_back(cost.compute.alone_us);
    for (const auto& [kind, share] : cost.communication)
      times_us[kind + " parallelism"].push_back(share.exposed_us);
  }
  std::map<std::string, double> medians;
  for (const auto& [part, times] : times_us) medians[part] = median(times);
  return medians;
}

std::string largest_growth(const StepHistory& baseline, const StepHistory& candidate) {
  std::map<std::string, double> before = parts_us(baseline);
  Growth most;
  for (const auto& [part, after_us] : parts_us(candidate)) {
    if (after_us - before[part] > most.candidate_us - most.baseline_us) most = {part, before[part], after_us};
  }
  if (most.name.empty()) return {};
  return fmt::format("; the most growth is in {}, from {:.3f} to {:.3f} ms", most.name,
                     most.baseline_us / 1000, most.candidate_us / 1000);
}

}  // namespace

std::vector<double> StepHistory::times_us() const {
  std::vector<double> times;
  for (const StepCost& cost : costs) times.push_back(cost.time_us());
  return times;
}

std::vector<double> StepHistory::rank_us_per_token() const {
  std::vector<double> times = times_us();
  for (double& time : times) time = 1e6 / tokens_per_second_and_rank(step, time);
  return times;
}

std::string StepMatch::detail() const {
  const double before_ms = median(baseline.times_us()) / 1000;
  const double after_ms = median(candidate.times_us()) / 1000;
  if (baseline.step.tokens != candidate.step.tokens || baseline.step.ranks != candidate.step.ranks) {
    return fmt::format(
        "the ratio is of a rank's time for a token: a step of {} tokens on {} takes {:.3f} ms, against {} on "
        "{} in {:.3f} ms",
        candidate.step.tokens, counted(candidate.step.ranks, "rank"), after_ms, baseline.step.tokens,
        baseline.step.ranks, before_ms);
  }
  return fmt::format(
      "{} takes {:.3f} ms against {:.3f}, {:.3f} ms {}{}",
      candidate.is_whole() && baseline.is_whole() ? "a step" : "the part of a step that was timed", after_ms,
      before_ms, std::abs(after_ms - before_ms), after_ms > before_ms ? "more" : "less",
      after_ms > before_ms ? largest_growth(baseline, candidate) : "");
}

std::string StepMatch::choice(CaseVerdict verdict) const {
  const bool differs = verdict == CaseVerdict::Slower || verdict == CaseVerdict::Faster;
  const char* winner = !differs                         ? "neither side is clearly"
                       : verdict == CaseVerdict::Slower ? "the baseline is"
                                                        : "the candidate is";
  const std::string opening = fmt::format("For {} in {}, {} better", candidate.step.model,
                                          candidate.costs.front().key.text(), winner);
  if (!candidate.is_whole() || !baseline.is_whole())
    return opening + " in the calls that were timed, which are not the whole step.";
  const auto side = [&](const StepHistory& history) {
    const std::string rate = rate_text(tokens_per_second_and_rank(history.step, median(history.times_us())));
    return baseline.step.plan == candidate.step.plan ? rate : fmt::format("{} ({})", rate, history.step.plan);
  };
  return fmt::format(
      "{}. In tokens/s a rank, the baseline has {} and the candidate {}, without attention and what else a "
      "step leaves out.",
      opening, side(baseline), side(candidate));
}

StepMatches match_steps(const LaunchSet& baseline, const LaunchSet& candidate,
                        const CompareOptions& options) {
  const std::map<CaseKey, StepHistory> before = histories_of(baseline);
  const std::map<CaseKey, StepHistory> after = histories_of(candidate);
  StepMatches found{.on_both_sides = !before.empty() && !after.empty()};
  for (const auto& [baseline_key, earlier] : before) {
    for (const auto& [candidate_key, later] : after) {
      if (match_key(baseline_key, options) != match_key(candidate_key, options)) continue;
      if (const std::string why = obstacle(earlier, later); !why.empty()) {
        found.notes.push_back(
            fmt::format("the steps in {} are not compared, since {}", candidate_key.text(), why));
      } else {
        found.matches.push_back({earlier, later});
      }
    }
  }
  if (found.on_both_sides && found.matches.empty() && found.notes.empty()) {
    found.notes.push_back(
        fmt::format("the steps are not compared, since {} and {} were run in different ways{}",
                    before.begin()->first.text(), after.begin()->first.text(),
                    options.side_by_side ? "; --ignore takes the axes in which they differ" : ""));
  }
  return found;
}

}  // namespace ringside
