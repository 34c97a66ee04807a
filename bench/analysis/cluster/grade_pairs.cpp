#include "bench/analysis/cluster/grade_pairs.hpp"

#include <cmath>

namespace ringside {
namespace {

constexpr int kFewestPairs = 3;
constexpr double kGrossLatencyLoss = 2.0 / 3;  // three times as long: a switch or two more costs less
constexpr double kGrossLoss = 0.5;
constexpr double kFewResults = 36;
constexpr double kWidestForFew = 1.7;

using Rows = std::vector<const PairResult*>;

struct Level {
  double centre = 0;  // of the logarithms of the rates
  double sigma = 0;
};

// The value that `share` of them do not exceed. There may be millions, so it does not sort them.
double share_point(std::vector<double>& values, double share) {
  const auto place = values.begin() + static_cast<int64_t>(std::ceil(share * (values.size() - 1)));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

// With four hosts, one slow host slows half of the pairs. So the level is found from the fastest third, and
// only then refined over everything near it.
Level level_of(std::vector<double> logs, double least_gap) {
  constexpr double kSigmasFrom70To90 = 0.757;
  constexpr double kSigmasPerMad = 1.4826;
  const double fast = share_point(logs, 0.7);
  const double floor = fast - std::max(least_gap, 4 * (share_point(logs, 0.9) - fast) / kSigmasFrom70To90);
  std::erase_if(logs, [&](double value) { return value < floor; });
  const double centre = share_point(logs, 0.5);
  for (double& value : logs) value = std::abs(value - centre);
  return {centre, kSigmasPerMad * share_point(logs, 0.5)};
}

// There may be millions, so each row's key is worked out once. Those measured alone come last in their pair.
void sort_by_pair(Rows& rows) {
  std::vector<std::pair<uint64_t, const PairResult*>> keyed;
  keyed.reserve(rows.size());
  for (const PairResult* row : rows) {
    const auto [low, high] =
        std::minmax<uint64_t>({static_cast<uint64_t>(row->from), static_cast<uint64_t>(row->to)});
    keyed.emplace_back(low << 32 | high << 1 | (row->alone ? 1U : 0U), row);
  }
  std::ranges::sort(keyed, {}, &std::pair<uint64_t, const PairResult*>::first);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = keyed[i].second;
}

// Until the level is known, `loss` and `worst_loss` hold rates.
void add_result(Way& way, const PairResult& row, float rate) {
  way.measured = true;
  if (row.failed) {
    way.alone = (way.failed && way.alone) || row.alone;
    way.failed = true;
    return;
  }
  way.worst_loss = way.loss == 0 ? rate : std::min(way.worst_loss, rate);
  way.loss = std::max(way.loss, rate);
  if (way.failed && !way.alone && row.alone) {
    way.failed = false;
    way.cleared = true;
  }
  way.alone = way.alone || (row.alone && !way.failed);
}

// A direction that was fast even once is not slow. A failure stays, unless it was a whole round's and the
// direction never fails alone. Each pair's rows are adjacent, with those measured alone last.
std::vector<GradedPair> best_rates(const Rows& rows, bool latency) {
  std::vector<GradedPair> pairs;
  for (const PairResult* row : rows) {
    const float figure = latency ? row->latency_us : row->bandwidth_gb_s;
    if (figure == 0 && !row->failed) continue;
    const auto [low, high] = std::minmax(row->from, row->to);
    if (pairs.empty() || pairs.back().low != low || pairs.back().high != high) pairs.push_back({low, high});
    add_result(row->from == low ? pairs.back().up : pairs.back().down, *row,
               latency && figure > 0 ? 1 / figure : figure);
  }
  return pairs;
}

// A pair may well be faster alone than among others, and must not raise the bar for those that never were.
std::vector<GradedPair> pairs_for_level(Rows rows, bool latency) {
  if (std::ranges::any_of(rows, [](const PairResult* row) { return !row->alone && !row->failed; }))
    std::erase_if(rows, [](const PairResult* row) { return row->alone; });
  return best_rates(rows, latency);
}

std::vector<double> logs_of(const std::vector<GradedPair>& pairs) {
  std::vector<double> logs;
  for (const GradedPair& pair : pairs) {
    for (const Way* way : {&pair.up, &pair.down}) {
      if (way->loss > 0) logs.push_back(std::log(way->loss));
    }
  }
  return logs;
}

// Where most pairs are slow, the level is theirs, and only the sound ones stand out.
void find_fast_pairs(GradedTest& test, const std::vector<GradedPair>& rates, double typical) {
  std::vector<double> fast;
  for (const GradedPair& pair : rates) {
    const double rate = std::max(pair.up.loss, pair.down.loss);
    if (rate * (1 - test.least_loss) > typical) fast.push_back(rate / typical);
  }
  test.fast_pairs = static_cast<int>(fast.size());
  if (!fast.empty()) test.fast_level = share_point(fast, 0.5);
}

void mark_bad_pairs(GradedTest& test, double least_loss) {
  test.summary.failed = test.summary.slow = 0;
  for (GradedPair& pair : test.pairs) {
    pair.bad = pair.worse().failed || pair.worse().loss > least_loss;
    if (pair.bad) ++(pair.worse().failed ? test.summary.failed : test.summary.slow);
  }
}

// The level comes from best results, so the worst of several lies below it by the usual range of repeats.
void count_uneven_pairs(GradedTest& test, double slow_share, bool rechecks) {
  std::vector<double> ranges;
  for (const GradedPair& pair : test.pairs) {
    for (const Way* way : {&pair.up, &pair.down}) {
      if (!rechecks && way->worst_loss > way->loss) ranges.push_back(way->worst_loss - way->loss);
    }
  }
  const double usual = std::ssize(ranges) < kFewestPairs ? 0 : std::min(slow_share, share_point(ranges, 0.5));
  const double least = 1 - (1 - test.least_loss) * (1 - usual);
  for (const GradedPair& pair : test.pairs) {
    if (pair.bad) continue;
    test.uneven += std::max(pair.up.worst_loss, pair.down.worst_loss) > least ? 1 : 0;
    test.cleared += pair.cleared() ? 1 : 0;
  }
}

GradedTest grade(const Rows& rows, bool latency, double slow_share, bool rechecks) {
  GradedTest test{.summary = {.of_latency = latency}, .pairs = best_rates(rows, latency)};
  const std::vector<GradedPair> rates = pairs_for_level(rows, latency);
  std::vector<double> logs = logs_of(rates);
  const auto timed_pairs = std::ranges::count_if(
      test.pairs, [](const GradedPair& pair) { return pair.up.loss > 0 || pair.down.loss > 0; });
  test.comparable = timed_pairs >= kFewestPairs;
  const double count = std::max<double>(1, logs.size());
  const double least_gap = -std::log1p(-slow_share);
  Level level = logs.empty() ? Level{} : level_of(std::move(logs), least_gap);
  if (!latency) {
    // A few pairs can agree by chance, though each one's own samples do not.
    constexpr double kSigmasPerQuartileRange = 1.349;
    std::vector<double> spreads;
    for (const PairResult* row : rows) spreads.push_back(row->spread);
    level.sigma = std::max(level.sigma, share_point(spreads, 0.5) / kSigmasPerQuartileRange);
  }
  // The worst of n normal deviates is near sqrt(2 ln n).
  const double sigmas = std::max(4.0, std::sqrt(2 * std::log(count)) + 1);
  // A few results can make the noise look far smaller than it is, so there it may widen the gap by more.
  const double doubtful_gap =
      std::min(kWidestForFew * least_gap, sigmas * level.sigma * (1 + kFewResults / count));
  test.least_loss = -std::expm1(-std::max({least_gap, sigmas * level.sigma, doubtful_gap}));
  const double typical = std::exp(level.centre);
  for (GradedPair& pair : test.pairs) {
    pair.failed_with_round =
        rechecks && pair.up.failed && pair.down.failed && !pair.up.alone && !pair.down.alone;
    for (Way* way : {&pair.up, &pair.down}) {
      if (!way->measured) continue;
      way->worst_loss = static_cast<float>(1 - way->worst_loss / typical);
      way->loss = way->failed ? 1 : static_cast<float>(1 - way->loss / typical);
    }
  }
  // One or two pairs do not show the noise, but a gross loss that `links` sees again alone is none.
  const double least_of_few = rechecks && !latency ? std::max(test.least_loss, kGrossLoss) : 1;
  mark_bad_pairs(test, test.comparable ? test.least_loss : least_of_few);
  count_uneven_pairs(test, slow_share, rechecks);
  if (test.comparable) find_fast_pairs(test, rates, typical);
  test.summary.pairs = static_cast<int>(test.pairs.size());
  test.summary.typical = timed_pairs == 0 ? 0 : latency ? 1 / typical : typical;
  test.summary.noise = level.sigma;
  return test;
}

}  // namespace

std::vector<GradedTest> grade_pairs(const PairResults& results, const Threshold& threshold) {
  const double slow_share = threshold.share;
  std::vector<Rows> by_test(results.tests.size());
  for (const PairResult& row : results.rows) by_test[row.test].push_back(&row);
  std::vector<GradedTest> graded;
  for (size_t i = 0; i < by_test.size(); ++i) {
    Rows& rows = by_test[i];
    if (rows.empty()) continue;
    sort_by_pair(rows);
    const auto any = [&](float PairResult::*figure) {
      return std::ranges::any_of(rows, [&](const PairResult* row) { return row->*figure > 0; });
    };
    const bool latencies = any(&PairResult::latency_us);
    const bool bandwidths = any(&PairResult::bandwidth_gb_s) || !latencies;
    if (bandwidths) {
      graded.push_back(grade(rows, false, slow_share, results.rechecks));
      graded.back().summary.test = results.tests[i];
      graded.back().summary.unit = results.bandwidth_unit;
      mark_steady_losses(graded.back(), results, threshold.steady_share);
      std::erase_if(rows, [](const PairResult* row) { return row->failed; });  // a failure counts once
    }
    if (latencies) {
      graded.push_back(grade(rows, true, bandwidths ? std::max(slow_share, kGrossLatencyLoss) : slow_share,
                             results.rechecks));
      graded.back().summary.test = results.tests[i];
      graded.back().summary.unit = results.latency_unit;
      graded.back().secondary = bandwidths;
    }
  }
  return graded;
}

void scale_typical(GradedTest& test, double factor) {
  for (GradedPair& pair : test.pairs) {
    for (Way* way : {&pair.up, &pair.down}) {
      if (way->measured) way->loss = static_cast<float>(1 - (1 - way->loss) / factor);
    }
  }
  test.summary.typical *= test.summary.of_latency ? 1 / factor : factor;
  test.fast_level /= factor;
}

GradedTest against_fast_pairs(GradedTest test) {
  if (test.fast_pairs == 0) return test;
  scale_typical(test, test.fast_level);
  mark_bad_pairs(test, test.least_loss);
  test.fast_level = test.fast_pairs = 0;
  return test;
}

}  // namespace ringside
