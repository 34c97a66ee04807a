// Which pairs of one test are slow, against the others and against the test's own noise.
#pragma once

#include <algorithm>

#include "bench/model/pairs.hpp"

namespace ringside {

inline constexpr double kDefaultSlowShare = 0.1;

// One direction's best result.
struct Way {
  bool measured = false;
  bool failed = false;
  bool alone = false;
  float loss = 0;  // the share of the typical rate that it lacks; 1 where it failed
};

struct GradedPair {
  int low = 0;  // the endpoints
  int high = 0;
  Way up;  // from `low` to `high`
  Way down;
  bool bad = false;  // slow or failed, either way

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
  bool comparable = false;
  bool secondary = false;  // latencies beside bandwidths: only a gross one counts
};

// Each test's bandwidths, and then its latencies. A pair is slow where it loses more than `slow_share` of the
// typical rate, and more than noise would cost any of the pairs.
std::vector<GradedTest> grade_pairs(const PairResults& results, double slow_share);

}  // namespace ringside
