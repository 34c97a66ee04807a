// Finds the steps and drifts in series of times.
//
// It works on logarithms, so that noise and changes are shares. A Hampel filter first leaves out the bad
// nights. Optimal partitioning then cuts the rest into level and sloping stretches, with the least sum of
// squared errors plus a penalty for each stretch. A movement between or along stretches is a change where it
// passes both the threshold and that penalty.
#pragma once

#include "bench/model/history.hpp"

namespace ringside {

struct ChangeRules {
  double threshold = kDefaultSlowdown;
  size_t series = 1;  // how many are searched: the more there are, the stronger the evidence must be
};

// Reads each series' id and times, and sets its stretches, strays, noise and least step. Returns each one's
// changes in order of time: Faster, Over or Stands, and last an Unconfirmed one if the latest nights are
// slow. A series with fewer than kLeastNights times is left as it is.
std::vector<std::vector<Change>> find_changes(std::span<Series> all, const ChangeRules& rules);

// Those in which most of the series that have a time had it left out.
std::set<size_t> bad_nights_of(std::span<const Series> all);

}  // namespace ringside
