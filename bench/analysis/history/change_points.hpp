// Finds the steps and drifts in one series of times.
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

// Reads the series' id and times, and sets its stretches, strays, noise and least step. Returns its changes
// in order of time, each Faster or Stands, and last of all an Unconfirmed one if the latest nights are slow.
// A series with fewer than kLeastNights times is left as it is.
std::vector<Change> find_changes(Series& series, const ChangeRules& rules);

}  // namespace ringside
