#include "bench/analysis/cluster/blame.hpp"

#include <fmt/core.h>

#include <cmath>

#include "bench/analysis/cluster/rails.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

constexpr double kFalseAlarmChance = 0.001;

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
    present_ = static_cast<int>(
        std::count_if(counts_.begin(), counts_.end(), [](const Count& c) { return c.pairs > 0; }));
  }

  Blame run() {
    for (const int rail : slow_rails(test_, results_)) accuse_rail(rail);
    for (const int end : wholly_bad()) accuse(end);
    for (int end = standing_out(); end >= 0; end = standing_out()) accuse(end);
    accuse_links();
    return std::move(blame_);
  }

 private:
  [[nodiscard]] int sound(int end) const { return counts_[end].pairs - counts_[end].bad; }

  void count(const GradedPair& pair, int sign) {
    if (failed_with_round(pair, results_)) return;
    for (Count* tally : {&counts_[pair.low], &counts_[pair.high], &all_}) tally->add(pair, sign);
  }

  [[nodiscard]] bool open(const GradedPair& pair) const {
    return !accused_[pair.low] && !accused_[pair.high];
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
    const auto rail = [&](int end) { return results_.endpoints[end].local_rank; };
    std::set<int> unclear_rails;
    for (const GradedPair& pair : test_.pairs) {
      if (!pair.bad || !open(pair) || failed_with_round(pair, results_)) continue;
      if (!whole(pair.low) && !whole(pair.high)) unclear_rails.insert({rail(pair.low), rail(pair.high)});
    }
    std::vector<int> ends;
    for (int end = 0; all_.bad < all_.pairs && end < std::ssize(counts_); ++end) {
      if (whole(end) && !unclear_rails.contains(rail(end))) ends.push_back(end);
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

  [[nodiscard]] std::string heading() const {
    return fmt::format("{}, {}", test_.summary.test, test_.summary.metric);
  }

  [[nodiscard]] std::string figure(double loss) const {
    const double typical = test_.summary.typical;
    const bool latency = test_.summary.metric == "latency";
    return fmt::format("{:.4g} against a typical {:.4g}",
                       latency ? typical / (1 - loss) : typical * (1 - loss), typical);
  }

  void accuse_rail(int rail) {
    Suspect suspect = rail_suspect(rail);
    Count own;
    std::vector<double> losses;
    for (const GradedPair& pair : test_.pairs) {
      if (rail_of(pair, results_) != rail || failed_with_round(pair, results_)) continue;
      own.add(pair, 1);
      suspect.strength += pair.bad ? pair.worse().loss : 0;
      if (!pair.worse().failed) losses.push_back(pair.worse().loss);
    }
    if (!eligible(own)) return;
    const auto is_on_rail = [&](int end) { return results_.endpoints[end].local_rank == rail; };
    for (const GradedPair& pair : test_.pairs) {
      if (open(pair) && (is_on_rail(pair.low) || is_on_rail(pair.high))) count(pair, -1);
    }
    for (int end = 0; end < std::ssize(accused_); ++end) accused_[end] = accused_[end] || is_on_rail(end);
    std::string text = fmt::format("{}: {} of its {} pairs are bad", heading(), own.bad, own.pairs);
    if (!losses.empty()) text += ", at " + figure(median(losses));
    if (own.confirmed > 0) text += fmt::format("; {} confirmed alone", own.confirmed);
    suspect.evidence.push_back(text);
    blame_.suspects.push_back(std::move(suspect));
  }

  void accuse(int end) {
    const Endpoint& who = results_.endpoints[end];
    Suspect suspect{who.rank < 0 ? SuspectKind::Host : SuspectKind::Rank, {who}};
    Count own;
    std::vector<double> losses;
    int sending = 0;
    int receiving = 0;
    for (const GradedPair& pair : test_.pairs) {
      if ((pair.low != end && pair.high != end) || failed_with_round(pair, results_)) continue;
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
    std::string text = fmt::format("{}: {} of its {} pairs are bad", heading(), own.bad, own.pairs);
    if (!losses.empty())
      text += fmt::format("; in {} of the {} slow pairs, at {}", losses.size(), test_.summary.slow,
                          figure(median(losses)));
    if (failed > 0) text += fmt::format("; in {} of the {} failed pairs", failed, test_.summary.failed);
    if (!suspect.direction.empty()) text += fmt::format("; only when it {}s", suspect.direction);
    if (own.confirmed > 0) text += fmt::format("; {} confirmed alone", own.confirmed);
    suspect.evidence.push_back(text);
    blame_.suspects.push_back(std::move(suspect));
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
      if (!pair.bad || !open(pair)) continue;
      const Way& way = pair.worse();
      if (!few || failed_with_round(pair, results_) || (results_.rechecks && !way.alone && !way.failed)) {
        ++blame_.unexplained;
        continue;
      }
      const int from = pair.one_way() ? pair.sender() : pair.low;
      const int to = pair.low + pair.high - from;
      std::string text = fmt::format("{}: {}", heading(), way.failed ? "failed" : figure(way.loss));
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
  Count all_;
  int present_ = 0;
  Blame blame_;
};

}  // namespace

Blame assign_blame(const GradedTest& test, const PairResults& results) { return Blamer(test, results).run(); }

}  // namespace ringside
