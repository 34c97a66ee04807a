// Rounds of disjoint pairs.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace ringside {

using PairList = std::vector<std::pair<int, int>>;  // the lower number first

// Where the last two would take as many rounds as the first, they are the first.
enum class Schedule : uint8_t {
  AllPairs,    // N - 1 rounds for an even N, and N for an odd one
  Bisections,  // about log2 N: neighbours, then partners 2, 4, 8 and so on apart, up to the two halves
  Sparse       // those, and as many again from AllPairs
};

int round_count(Schedule schedule, int players);

// Empty from `round_count` on.
PairList pairs_of_round(Schedule schedule, int players, int round);

// `wanted` of the rounds, evenly spaced, or all of them where there are no more.
std::vector<int> sample_rounds(int rounds, int wanted);

}  // namespace ringside
