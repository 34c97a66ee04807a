#include "bench/analysis/cluster/rounds.hpp"

#include <algorithm>
#include <bit>

namespace ringside {
namespace {

int all_rounds(int players) { return players < 2 ? 0 : players - 1 + players % 2; }

// Neighbours take two rounds, so that they join any run of hosts.
int bisection_rounds(int players) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(players - 1))) + 1;
}

// An odd number sit in a circle and pair off across it. The one left over meets the last player, or rests.
PairList round_robin(int players, int round) {
  const int circle = all_rounds(players);
  PairList pairs;
  if (circle < players) pairs.emplace_back(round, circle);
  for (int step = 1; step <= circle / 2; ++step)
    pairs.emplace_back(std::minmax((round + step) % circle, (round + circle - step) % circle));
  return pairs;
}

// The circle is cut into blocks, and the two halves of each meet. Each round starts one place further on, so
// that no player rests twice.
PairList bisection(int players, int round) {
  const int block = round < 2 ? 2 : 1 << round;
  PairList pairs;
  for (int first = 0; first < players; first += block) {
    const int half = std::min(block, players - first) / 2;
    for (int place = first + round; place < first + round + half; ++place)
      pairs.emplace_back(std::minmax(place % players, (place + half) % players));
  }
  return pairs;
}

}  // namespace

int round_count(Schedule schedule, int players) {
  if (schedule == Schedule::AllPairs || players < 2) return all_rounds(players);
  return std::min(all_rounds(players), bisection_rounds(players) * (schedule == Schedule::Sparse ? 2 : 1));
}

PairList pairs_of_round(Schedule schedule, int players, int round) {
  const int rounds = round_count(schedule, players);
  if (round >= rounds) return {};
  if (rounds == all_rounds(players)) return round_robin(players, round);
  const int bisections = bisection_rounds(players);
  if (round < bisections) return bisection(players, round);
  return round_robin(players, sample_rounds(all_rounds(players), bisections)[round - bisections]);
}

std::vector<int> sample_rounds(int rounds, int wanted) {
  const int taken = std::min(rounds, wanted);
  std::vector<int> chosen;
  for (int64_t i = 0; i < taken; ++i) chosen.push_back(static_cast<int>(i * rounds / taken));
  return chosen;
}

}  // namespace ringside
