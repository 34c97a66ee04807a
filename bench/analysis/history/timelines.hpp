// The nights' readings, turned to run along each case.
#pragma once

#include "bench/model/history.hpp"

namespace ringside {

// Points into the nights.
struct CaseTimeline {
  std::string id;
  std::vector<const Reading*> readings;  // one for each night; null where it lacks the case

  [[nodiscard]] const Reading& latest() const;
  [[nodiscard]] std::vector<double> times_us() const;
};

// In the order in which the cases first appear.
std::vector<CaseTimeline> case_timelines(const std::vector<Night>& nights);

// Where the case has vanished from the latest runs, or fails in them.
std::optional<Change> loss_of(const CaseTimeline& timeline, const std::vector<Night>& nights);

// Each job's total. Every night takes the latest weights and the same cases, so that totals differ in speed
// alone. A case that lacks a time in over half of its job's nights is left out, and named in `not_judged`.
std::vector<Series> job_series(const std::vector<const CaseTimeline*>& cases,
                               std::vector<std::string>& not_judged);

}  // namespace ringside
