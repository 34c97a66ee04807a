// A set of launches, turned about so that each case has its results together.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bench/model/launches.hpp"

namespace ringside {

// Points into the launches that it was made from.
struct CaseHistory {
  std::vector<const CaseResult*> results;  // at least one
  std::vector<const CaseResult*> timed;    // those that are ok, with a time above 0
  size_t absences = 0;                     // launches that ended well and yet lack the case

  void add(const CaseResult& result);
  [[nodiscard]] const std::string& id() const { return results.front()->id; }
  [[nodiscard]] std::vector<double> times_us() const;                    // the median of each timed result
  [[nodiscard]] const CaseResult* with_status(CaseStatus status) const;  // the first, or null
  [[nodiscard]] const CaseResult* failure() const;                       // the gravest, or null
};

// In the order in which the cases first appear. Throws InputError where a launch has an id twice.
std::vector<CaseHistory> case_histories(const LaunchSet& set);

// A case id less the parts that `axes` name: "all_reduce/device/size=8" for backend and ranks.
std::string id_without(std::string_view id, std::span<const std::string> axes);

}  // namespace ringside
