#include "bench/analysis/cluster/rounds.hpp"

#include <algorithm>
#include <cstdint>

namespace ringside {

int round_count(int players) { return players < 2 ? 0 : players - 1 + players % 2; }

// An odd number sit in a circle and pair off across it. The one left over meets the last player, or rests.
Pairs pairs_of_round(int players, int round) {
  const int circle = round_count(players);
  Pairs pairs;
  if (round >= circle) return pairs;
  if (circle < players) pairs.emplace_back(round, circle);
  for (int step = 1; step <= circle / 2; ++step) {
    const int ahead = (round + step) % circle;
    const int behind = (round + circle - step) % circle;
    pairs.emplace_back(std::min(ahead, behind), std::max(ahead, behind));
  }
  return pairs;
}

std::vector<int> sample_rounds(int rounds, int wanted) {
  const int taken = std::min(rounds, wanted);
  std::vector<int> chosen;
  for (int64_t i = 0; i < taken; ++i) chosen.push_back(static_cast<int>(i * rounds / taken));
  return chosen;
}

}  // namespace ringside
