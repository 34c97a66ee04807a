#include "bench/analysis/cluster/grade_pairs.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "bench/analysis/cluster/islands.hpp"
#include "bench/analysis/cluster/verdict.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

constexpr double kFalseAlarmChance = 0.001;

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

struct Count {
  int pairs = 0;
  int bad = 0;
  int confirmed = 0;

  void add(const GradedPair& pair, int sign) {
    pairs += sign;
    bad += pair.bad ? sign : 0;
    confirmed += pair.bad && pair.worse().alone ? sign : 0;
  }
};

// The logarithm of Chernoff's bound on the chance of so many bad pairs, were they as common as elsewhere.
double log_chance(const Count& own, const Count& all) {
  const double elsewhere = (all.bad - own.bad + 0.5) / (all.pairs - own.pairs + 1);
  const double share = static_cast<double>(own.bad) / own.pairs;
  if (share <= elsewhere) return 0;
  const int sound = own.pairs - own.bad;
  return own.bad * std::log(elsewhere / share) +
         (sound > 0 ? sound * std::log((1 - elsewhere) / (1 - share)) : 0);
}

class Blamer {
 public:
  Blamer(const GradedTest& test, const PairResults& results)
      : test_(test), results_(results), counts_(results.endpoints.size()), accused_(counts_.size()) {
    for (const GradedPair& pair : test.pairs) count(pair, 1);
    present_ = static_cast<int>(std::ranges::count_if(counts_, [](const Count& c) { return c.pairs > 0; }));
  }

  Blame run() {
    accuse_islands();
    for (const int rail : slow_rails(test_, results_)) accuse_rail(rail);
    for (const int end : wholly_bad()) accuse(end);
    for (int end = standing_out(); end >= 0; end = standing_out()) accuse(end);
    accuse_links();
    return std::move(blame_);
  }

 private:
  [[nodiscard]] int sound(int end) const { return counts_[end].pairs - counts_[end].bad; }
  [[nodiscard]] int rail_at(int end) const { return results_.endpoints[end].local_rank; }

  void count(const GradedPair& pair, int sign) {
    if (pair.failed_with_round) return;
    for (Count* tally : {&counts_[pair.low], &counts_[pair.high], &all_}) tally->add(pair, sign);
  }

  [[nodiscard]] bool open(const GradedPair& pair) const {
    return !accused_[pair.low] && !accused_[pair.high] && !islands_.are_crossed_by(pair);
  }

  [[nodiscard]] bool eligible(const Count& own) const {
    return own.bad >= 2 && 3 * own.bad >= own.pairs && (!results_.rechecks || own.confirmed > 0);
  }

  // The endpoints that have no sound pair, if the rest of their rail is sound. A few hosts allow no
  // statistics.
  [[nodiscard]] std::vector<int> wholly_bad() const {
    const auto whole = [&](int end) {
      return eligible(counts_[end]) && counts_[end].bad == counts_[end].pairs;
    };
    std::set<int> unclear_rails;
    for (const GradedPair& pair : test_.pairs) {
      if (!pair.bad || !open(pair) || pair.failed_with_round) continue;
      if (!whole(pair.low) && !whole(pair.high))
        unclear_rails.insert({rail_at(pair.low), rail_at(pair.high)});
    }
    std::vector<int> ends;
    for (int end = 0; all_.bad < all_.pairs && end < std::ssize(counts_); ++end) {
      if (whole(end) && !unclear_rails.contains(rail_at(end))) ends.push_back(end);
    }
    return ends;
  }

  // -1 where none does.
  [[nodiscard]] int standing_out() const {
    int found = -1;
    double least = std::log(kFalseAlarmChance * std::min(1.0, 10.0 / present_));
    for (int end = 0; end < std::ssize(counts_); ++end) {
      if (!eligible(counts_[end]) || counts_[end].pairs == all_.pairs) continue;
      if (const double chance = log_chance(counts_[end], all_); chance < least) {
        least = chance;
        found = end;
      }
    }
    return found;
  }

  void add_suspect(Suspect suspect, const Count& own, std::string details) {
    if (own.confirmed > 0) details += fmt::format("; {} confirmed alone", own.confirmed);
    suspect.evidence = {fmt::format("{}: {} of its {} pairs are bad{}", test_.summary.heading(), own.bad,
                                    own.pairs, details)};
    blame_.suspects.push_back(std::move(suspect));
  }

  void accuse_islands() {
    islands_ = find_islands(test_, results_);
    blame_ = blame_islands(islands_, test_, results_);
    for (const GradedPair& pair : test_.pairs) {
      if (islands_.are_crossed_by(pair)) count(pair, -1);
    }
  }

  // Whether the pair says anything of its own ends.
  [[nodiscard]] bool tells(const GradedPair& pair) const {
    return !pair.failed_with_round && !islands_.are_crossed_by(pair);
  }

  void accuse_rail(int rail) {
    Suspect suspect = rail_suspect(rail);
    Count own;
    std::vector<double> losses;
    for (const GradedPair& pair : test_.pairs) {
      if (rail_of(pair, results_) != rail || !tells(pair)) continue;
      own.add(pair, 1);
      suspect.strength += pair.bad ? pair.worse().loss : 0;
      if (!pair.worse().failed) losses.push_back(pair.worse().loss);
    }
    if (!eligible(own)) return;
    for (const GradedPair& pair : test_.pairs) {
      if (open(pair) && (rail_at(pair.low) == rail || rail_at(pair.high) == rail)) count(pair, -1);
    }
    for (int end = 0; end < std::ssize(accused_); ++end)
      accused_[end] = accused_[end] || rail_at(end) == rail;
    add_suspect(std::move(suspect), own,
                losses.empty() ? "" : ", at " + test_.summary.against_typical(median(losses)));
  }

  void accuse(int end) {
    const Endpoint& who = results_.endpoints[end];
    Suspect suspect{who.rank < 0 ? SuspectKind::Host : SuspectKind::Rank, {who}};
    Count own;
    std::vector<double> losses;
    int sending = 0;
    int receiving = 0;
    for (const GradedPair& pair : test_.pairs) {
      if ((pair.low != end && pair.high != end) || !tells(pair)) continue;
      own.add(pair, 1);
      if (open(pair)) count(pair, -1);
      if (!pair.bad) continue;
      suspect.strength += pair.worse().loss;
      if (!pair.worse().failed) losses.push_back(pair.worse().loss);
      if (pair.one_way()) ++(pair.sender() == end ? sending : receiving);
    }
    accused_[end] = true;
    if (4 * std::max(sending, receiving) > 3 * own.bad)
      suspect.direction = sending > receiving ? "send" : "receive";
    const auto failed = own.bad - std::ssize(losses);
    std::string text;
    if (!losses.empty())
      text += fmt::format("; in {} of the {} slow pairs, at {}", losses.size(), test_.summary.slow,
                          test_.summary.against_typical(median(losses)));
    if (failed > 0) text += fmt::format("; in {} of the {} failed pairs", failed, test_.summary.failed);
    if (!suspect.direction.empty()) text += fmt::format("; only when it {}s", suspect.direction);
    add_suspect(std::move(suspect), own, text);
  }

  [[nodiscard]] std::string record_of_ends(int from, int to) const {
    if (sound(from) > 0 && sound(to) > 0)
      return fmt::format("its ends have {} and {} sound pairs", sound(from), sound(to));
    if (sound(from) == sound(to)) return "neither end has a sound pair, so either may be at fault";
    return fmt::format("{} has no sound pair, so it may be at fault",
                       results_.endpoints[sound(from) == 0 ? from : to].label());
  }

  // Many scattered bad pairs are more likely congestion or a flaky test than as many bad cables.
  void accuse_links() {
    const bool few = all_.bad <= std::max(1, results_.rechecks ? all_.pairs / 4 : present_ / 8);
    for (const GradedPair& pair : test_.pairs) {
      if (!pair.bad || !open(pair) || pair.only_steadily_slow) continue;
      const Way& way = pair.worse();
      if (!few || pair.failed_with_round || (results_.rechecks && !way.alone && !way.failed)) {
        ++blame_.unexplained;
        continue;
      }
      const int from = pair.one_way() ? pair.sender() : pair.low;
      const int to = pair.low + pair.high - from;
      std::string text = fmt::format("{}: {}", test_.summary.heading(),
                                     way.failed ? "failed" : test_.summary.against_typical(way.loss));
      if (pair.one_way()) text += "; the other direction is sound";
      if (way.alone) text += "; confirmed alone";
      text += "; " + record_of_ends(from, to);
      for (const auto& [end, other] : {std::pair(from, to), {to, from}}) {
        if (sound(end) == 0 || (way.failed && sound(end) < sound(other)))
          blame_.exclude.push_back(results_.endpoints[end].host);
      }
      blame_.suspects.push_back({pair.one_way() ? SuspectKind::Direction : SuspectKind::Link,
                                 {results_.endpoints[from], results_.endpoints[to]},
                                 "",
                                 way.loss,
                                 {text}});
    }
  }

  const GradedTest& test_;
  const PairResults& results_;
  std::vector<Count> counts_;  // by endpoint; these and `all_` leave out the pairs of the accused
  std::vector<bool> accused_;
  Islands islands_;
  Count all_;
  int present_ = 0;
  Blame blame_;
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
    if (rail < 0 || pair.failed_with_round) continue;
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

Blame assign_blame(const GradedTest& test, const PairResults& results) { return Blamer(test, results).run(); }

}  // namespace ringside
