// Several results of one case, several launches, or the tables of an imported file, brought together.
#pragma once

#include "bench/model/case_key.hpp"
#include "bench/model/outcome.hpp"

namespace ringside {

// Points into the launches that it was made from.
struct CaseHistory {
  std::vector<const CaseResult*> results;  // at least one
  std::vector<const CaseResult*> timed;    // those that are ok, with a time above 0
  size_t absences = 0;                     // launches that ended well and yet lack the case

  void add(const CaseResult& result);
  [[nodiscard]] const std::string& id() const { return results.front()->id; }
  [[nodiscard]] CaseKey key() const { return CaseKey(id()); }
  [[nodiscard]] std::vector<double> times_us() const;                    // the median of each timed result
  [[nodiscard]] const CaseResult* with_status(CaseStatus status) const;  // the first, or null
  [[nodiscard]] const CaseResult* failure() const;                       // the gravest, or null
};

// In the order in which the cases first appear. Throws InputError where a launch has an id twice.
std::vector<CaseHistory> case_histories(const LaunchSet& set);

// Its status is the gravest of the launches'. Each case is its gravest failure where it has one. Else it is
// the middle result, with its time and rates taken from the medians of all, which become its samples.
Report pool_launches(const LaunchSet& set);

// Rows of one table that have the same id become the samples of one case. A table joins the first run that
// has none of its cases, so different collectives make one run, and a repeated one makes a run for each
// launch.
std::vector<Report> merge_tables(const std::vector<Report>& tables);

}  // namespace ringside
