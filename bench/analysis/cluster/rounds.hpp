// Rounds of disjoint pairs in which everyone meets everyone else once.
#pragma once

#include <utility>
#include <vector>

namespace ringside {

using Pairs = std::vector<std::pair<int, int>>;  // the lower number first

// N - 1 for an even N, and N for an odd one.
int round_count(int players);

// Empty from `round_count` on.
Pairs pairs_of_round(int players, int round);

// `wanted` of the rounds, evenly spaced, or all of them where there are no more.
std::vector<int> sample_rounds(int rounds, int wanted);

}  // namespace ringside
