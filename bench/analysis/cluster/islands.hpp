// Groups of hosts that are sound among themselves and slow to each other, as behind a slow uplink.
#pragma once

#include "bench/analysis/cluster/grade_pairs.hpp"

namespace ringside {

struct Islands {
  std::vector<int> of_endpoint;  // a number from 0, or -1 for one that is on none

  [[nodiscard]] bool are_crossed_by(const GradedPair& pair) const {
    return !of_endpoint.empty() && of_endpoint[pair.low] >= 0 && of_endpoint[pair.high] >= 0 &&
           of_endpoint[pair.low] != of_endpoint[pair.high];
  }
};

// Each rail is looked at by itself, since it may have switches of its own. A pair that was slow among others
// counts, even if it is sound alone: that is how a shared uplink shows.
Islands find_islands(const GradedTest& test, const PairResults& results);

// One for each way in which the hosts fall apart, with the hosts whose exclusion would help.
Blame blame_islands(const Islands& islands, const GradedTest& test, const PairResults& results);

}  // namespace ringside
