// The gate's decision on one case, from the median of each launch. docs/compare.md gives the reasoning.
#pragma once

#include <span>

#include "bench/analysis/rank_test.hpp"
#include "bench/model/comparison.hpp"

namespace ringside {

struct Judgement {
  Ratio ratio;
  CaseVerdict verdict = CaseVerdict::Inconclusive;
  bool tested = false;  // off where the launches are too few
};

class Judge {
 public:
  // `cases` is how many will be judged: the more there are, the stronger the evidence against each must be.
  Judge(const CompareOptions& options, size_t cases);

  // Each side has at least one time, and every time is above 0.
  Judgement operator()(std::span<const double> baseline_us, std::span<const double> candidate_us);

  [[nodiscard]] size_t launches_needed() const;

  // The least slowdown that a tested verdict of `same` rules out.
  [[nodiscard]] double ruled_out() const { return 2 * threshold_; }

 private:
  double threshold_;
  bool allow_single_runs_;
  double case_risk_;
  RankTest test_;
};

}  // namespace ringside
