// The steps of a comparison: what stands against what, where a slowdown lies, and what else changed.
#pragma once

#include "bench/analysis/pool.hpp"
#include "bench/model/comparison.hpp"

namespace ringside {

// One of the two may be null.
struct Match {
  const CaseHistory* baseline = nullptr;
  const CaseHistory* candidate = nullptr;
};

// The gate matches by id. Side by side, a case meets every case that differs from it only in the timer and
// the ignored axes.
std::vector<Match> match_cases(std::span<const CaseHistory> baseline, std::span<const CaseHistory> candidate,
                               const CompareOptions& options);

// Throws InputError where no case meets another, and says what would make them.
void require_a_common_case(std::span<const CaseHistory> baseline, std::span<const CaseHistory> candidate,
                           const CompareOptions& options);

// The axes that, ignored beside those of `options`, would let the most cases meet side by side. None is
// named without need, so the list is empty where no more cases can meet.
std::vector<std::string> axes_to_ignore(std::span<const CaseHistory> baseline,
                                        std::span<const CaseHistory> candidate, CompareOptions options);

// Throws InputError where the two sides were not measured in the same way.
void require_like_for_like(const LaunchSet& baseline, const LaunchSet& candidate,
                           std::span<const Match> matches);

// A weighted job. Both totals take the candidate's weights and only the cases that both sides timed in every
// launch, so that they differ in speed alone.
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

// Sets the phase, and the kernel within it, whose time in a call grew most. Where that kernel explains under
// a quarter of the growth, sets the detail in its place. Each side has a timed result.
void find_growth(const CaseHistory& baseline, const CaseHistory& candidate, CaseComparison& comparison);

// What `auto` and the like came to, where the sides disagree: "algorithm: one_shot -> two_shot".
std::string resolved_changes(const CaseHistory& baseline, const CaseHistory& candidate);

RunSettings settings_of(const LaunchSet& set);

// Hardware, versions and settings that are not the same on both sides.
std::vector<Difference> find_differences(const LaunchSet& baseline, const LaunchSet& candidate);

}  // namespace ringside
