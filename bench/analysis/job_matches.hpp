// A weighted job's total on the two sides of a comparison.
#pragma once

#include "bench/analysis/matching.hpp"

namespace ringside {

// Both totals take the candidate's weights and only the cases that both sides timed in every launch, so that
// they differ in speed alone.
struct JobMatch {
  struct Side {
    std::string id;
    std::vector<double> times_us;  // of each launch
  };
  Side baseline;
  Side candidate;
  size_t left_out = 0;  // weighted cases that one side or the other did not time
  Growth largest_growth;
};

std::vector<JobMatch> match_jobs(std::span<const Match> matches);

}  // namespace ringside
