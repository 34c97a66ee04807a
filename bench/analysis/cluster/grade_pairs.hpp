// Which pairs of one test are slow, against the others and its own noise, and which parts account for them.
#pragma once

#include <algorithm>
#include <set>

#include "bench/model/criteria.hpp"
#include "bench/model/pairs.hpp"

namespace ringside {

// One direction's best result, unless it has failed.
struct Way {
  bool measured = false;
  bool failed = false;
  bool alone = false;    // where it failed, whether it did so alone
  bool cleared = false;  // it failed with its round, but never alone
  float loss = 0;        // the share of the typical rate that it lacks; 1 where it failed
  float worst_loss = 0;  // of its results that have a figure
};

struct GradedPair {
  int low = 0;  // the endpoints
  int high = 0;
  Way up;  // from `low` to `high`
  Way down;
  bool bad = false;  // slow or failed, either way
  // Wrong data or an error marks both directions of every pair in its round, and so says nothing about one of
  // them. A stuck pair marks only itself, with one row.
  bool failed_with_round = false;
  bool only_steadily_slow = false;  // it is bad only as one of many pairs of an end that all lag a little

  [[nodiscard]] bool cleared() const { return up.cleared || down.cleared; }

  [[nodiscard]] const Way& worse() const {
    return !up.measured || (down.measured && down.loss > up.loss) ? down : up;
  }

  // Whether the other direction was measured, and is sound.
  [[nodiscard]] bool one_way() const {
    return up.measured && down.measured && std::min(up.loss, down.loss) < worse().loss / 3;
  }
  [[nodiscard]] int sender() const { return &worse() == &up ? low : high; }
};

struct GradedTest {
  TestVerdict summary;  // without its verdict and reason
  std::vector<GradedPair> pairs;
  double least_loss = 0;  // that counts as slow
  double fast_level = 0;  // where some pairs are far faster than is typical, their rate over the typical one
  int fast_pairs = 0;
  int uneven = 0;   // pairs that are not bad, but have a result that would be
  int cleared = 0;  // pairs that failed with their round, but never alone
  bool comparable = false;
  bool secondary = false;  // latencies beside bandwidths: only a gross one counts
};

// Each test's bandwidths, and then its latencies. A pair is slow where it loses more than the threshold
// of the typical rate, and more than noise would cost any of the pairs.
std::vector<GradedTest> grade_pairs(const PairResults& results, const Threshold& threshold);

// Marks the pairs of each endpoint that is surely slower than the rest of its rail, by `steady_share` or
// more.
void mark_steady_losses(GradedTest& test, const PairResults& results, double steady_share);

// Multiplies the typical rate, and states the losses against the new one.
void scale_typical(GradedTest& test, double factor);

// The same test with its fast pairs as the standard, if it has any.
GradedTest against_fast_pairs(GradedTest test);

struct Blame {
  std::vector<Suspect> suspects;
  std::vector<std::string> exclude;  // the likelier ends of the bad links
  int unexplained = 0;               // slow or failed pairs that no suspect accounts for
};

Blame assign_blame(const GradedTest& test, const PairResults& results);

// A rail is the ranks that have one local rank, one on each host, and the network between them. This is the
// local rank that both ends have, or -1.
int rail_of(const GradedPair& pair, const PairResults& results);

// The rails that are slow between nearly all of their hosts, while some other rail is not.
std::set<int> slow_rails(const GradedTest& test, const PairResults& results);

}  // namespace ringside
