// From one test's slow pairs to the rails, hosts, ranks and links that account for them.
#pragma once

#include "bench/analysis/cluster/grade_pairs.hpp"

namespace ringside {

struct Blame {
  std::vector<Suspect> suspects;
  std::vector<std::string> exclude;  // the likelier ends of the bad links
  int unexplained = 0;               // slow or failed pairs that no suspect accounts for
};

Blame assign_blame(const GradedTest& test, const PairResults& results);

}  // namespace ringside
