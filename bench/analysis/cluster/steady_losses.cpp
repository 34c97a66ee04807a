// A host or NIC that is a little slow in all of its pairs, where no one pair is slow enough to count.
#include <cmath>
#include <map>

#include "bench/analysis/cluster/grade_pairs.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double value) {
    ++count;
    sum += value;
    squares += value * value;
  }
  [[nodiscard]] double mean() const { return sum / count; }
  [[nodiscard]] double scatter() const { return std::max(0.0, squares - sum * mean()); }
};

// The two directions of a pair may err alike, so they are one observation.
double loss_of(const GradedPair& pair) {
  return pair.up.measured && pair.down.measured ? (pair.up.loss + pair.down.loss) / 2 : pair.worse().loss;
}

// Student's t, with a bar so high that chance passes it for under one endpoint in a thousand.
bool differ_surely(const Moments& own, const Moments& rest) {
  const double freedom = own.count + rest.count - 2;
  const double variance = (own.scatter() + rest.scatter()) / freedom;
  return own.mean() - rest.mean() >
         (6 + 24 / freedom) * std::sqrt(variance * (1 / own.count + 1 / rest.count));
}

// Sound hosts differ a little too, and a suspect must stand well apart from the others on its rail.
std::vector<bool> lagging_ends(const std::vector<Moments>& own, const PairResults& results) {
  constexpr double kSigmas = 5 * 1.4826;  // over the median deviation
  std::map<int, std::vector<double>> means;
  for (size_t end = 0; end < own.size(); ++end) {
    if (own[end].count > 0) means[results.endpoints[end].local_rank].push_back(own[end].mean());
  }
  std::map<int, double> most_usual;
  for (auto& [rail, values] : means) {
    const double centre = median(values);
    for (double& value : values) value = std::abs(value - centre);
    most_usual[rail] = centre + kSigmas * median(values);
  }
  std::vector<bool> lags(own.size());
  for (size_t end = 0; end < own.size(); ++end)
    lags[end] = own[end].count > 0 && own[end].mean() > most_usual[results.endpoints[end].local_rank];
  return lags;
}

}  // namespace

void mark_steady_losses(GradedTest& test, const PairResults& results, double steady_share) {
  constexpr int kFewestForAMean = 3;
  if (!test.comparable || test.summary.of_latency || steady_share >= test.least_loss) return;
  const auto rail_at = [&](int end) { return results.endpoints[end].local_rank; };
  // A pair that is far slower has a fault of its own, and would only add to the scatter.
  const auto counts = [&](const GradedPair& pair) {
    return rail_at(pair.low) == rail_at(pair.high) && pair.worse().loss <= 2 * test.least_loss;
  };
  std::vector<Moments> own(results.endpoints.size());
  for (const GradedPair& pair : test.pairs) {
    if (!counts(pair)) continue;
    own[pair.low].add(loss_of(pair));
    own[pair.high].add(loss_of(pair));
  }
  const std::vector<bool> lags = lagging_ends(own, results);

  // From here on an end is judged only beside those that do not lag, since it may lag only through its
  // partners.
  std::ranges::fill(own, Moments());
  std::map<int, Moments> rest_of_rail;
  for (const GradedPair& pair : test.pairs) {
    if (!counts(pair) || (lags[pair.low] && lags[pair.high])) continue;
    Moments& moments = lags[pair.low]    ? own[pair.low]
                       : lags[pair.high] ? own[pair.high]
                                         : rest_of_rail[rail_at(pair.low)];
    moments.add(loss_of(pair));
  }

  std::vector<double> bars(own.size(), INFINITY);
  for (int end = 0; end < std::ssize(own); ++end) {
    const Moments& rest = rest_of_rail[rail_at(end)];
    if (own[end].count < kFewestForAMean || rest.count < kFewestForAMean) continue;
    const double loss = (own[end].mean() - rest.mean()) / (1 - rest.mean());
    if (loss >= steady_share && differ_surely(own[end], rest))
      bars[end] = (own[end].mean() + rest.mean()) / 2;
  }
  std::vector<double> sound_rates;
  for (GradedPair& pair : test.pairs) {
    if (pair.bad) continue;
    pair.bad = pair.only_steadily_slow = loss_of(pair) > std::min(bars[pair.low], bars[pair.high]);
    test.summary.slow += pair.bad ? 1 : 0;
    if (!pair.bad) sound_rates.push_back(1 - loss_of(pair));
  }
  // The slow pairs were near enough to count towards the typical rate, and may even have set it.
  if (!sound_rates.empty() && std::ranges::any_of(test.pairs, &GradedPair::only_steadily_slow))
    scale_typical(test, median(std::move(sound_rates)));
}

}  // namespace ringside
