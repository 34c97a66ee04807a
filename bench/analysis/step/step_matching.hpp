// The steps that the two sides of a comparison measured, set against each other. Their plans may differ.
#pragma once

#include "bench/model/comparison.hpp"
#include "bench/ops/step_cost.hpp"

namespace ringside {

// One way of running a step, over a side's launches. Those that timed less of it than another are left out.
struct StepHistory {
  StepInfo step;
  std::vector<StepCost> costs;  // at least one

  [[nodiscard]] bool is_whole() const { return ringside::is_whole(costs.front(), step); }
  [[nodiscard]] std::vector<double> times_us() const;

  // A rank's time for a token, by which steps of different plans compare.
  [[nodiscard]] std::vector<double> rank_us_per_token() const;
};

struct StepMatch {
  StepHistory baseline;
  StepHistory candidate;

  // "a step takes 512.0 ms against 500.0, 12.0 ms more", with where it grew, and what it lacks.
  [[nodiscard]] std::string detail() const;

  // Which side is better for the model, given the verdict on the candidate's time for a token.
  [[nodiscard]] std::string choice(CaseVerdict verdict) const;
};

struct StepMatches {
  std::vector<StepMatch> matches;
  std::vector<std::string> notes;  // on those that cannot be compared
  bool on_both_sides = false;      // each side is a run of a step
};

// Steps of different calls compare only where both are whole, and of one model, phase and sequence.
StepMatches match_steps(const LaunchSet& baseline, const LaunchSet& candidate, const CompareOptions& options);

}  // namespace ringside
