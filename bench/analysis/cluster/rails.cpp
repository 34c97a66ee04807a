#include "bench/analysis/cluster/rails.hpp"

#include <fmt/core.h>

#include <map>

namespace ringside {
namespace {

struct RailCount {
  int pairs = 0;
  int bad = 0;
  int lagging = 0;  // half as slow as a bad pair or more, since a rail near the threshold has many just short
  int most_of_one_end = 0;

  // Where one endpoint is in every pair, that endpoint explains them as well.
  [[nodiscard]] bool is_slow() const {
    return pairs >= 3 && most_of_one_end < pairs && 3 * bad >= pairs && 10 * lagging >= 9 * pairs;
  }
};

}  // namespace

int rail_of(const GradedPair& pair, const PairResults& results) {
  const int rail = results.endpoints[pair.low].local_rank;
  return rail == results.endpoints[pair.high].local_rank ? rail : -1;
}

std::set<int> slow_rails(const GradedTest& test, const PairResults& results) {
  std::map<int, RailCount> rails;
  std::vector<int> pairs_of(results.endpoints.size());
  for (const GradedPair& pair : test.pairs) {
    const int rail = rail_of(pair, results);
    if (rail < 0 || failed_with_round(pair, results)) continue;
    RailCount& count = rails[rail];
    ++count.pairs;
    count.bad += pair.bad ? 1 : 0;
    count.lagging += pair.worse().loss > test.least_loss / 2 ? 1 : 0;
    count.most_of_one_end = std::max({count.most_of_one_end, ++pairs_of[pair.low], ++pairs_of[pair.high]});
  }
  std::set<int> slow;
  bool any_sound = false;
  for (const auto& [rail, count] : rails) {
    if (count.is_slow()) slow.insert(rail);
    any_sound |= !count.is_slow() && 4 * count.bad < 3 * count.pairs;
  }
  if (!any_sound) slow.clear();
  return slow;
}

Suspect rail_suspect(int rail) {
  return {.kind = SuspectKind::Rail, .title = fmt::format("local rank {}", rail), .rail = rail};
}

}  // namespace ringside
