// How often the search of `history` is right, on seeded histories of 200 cases and 60 nights with 3% noise.
// It fails where a rate misses its target. usage: history_rates [HISTORIES]
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "bench/analysis/history/change_points.hpp"

namespace ringside {
namespace {

constexpr size_t kCases = 200;
constexpr size_t kNights = 60;
constexpr double kNoise = 0.03;

using Shape = std::function<double(double night)>;  // the true time

// A bad night is 10 to 100% slower.
struct Weather {
  const char* name;
  double bad_for_all = 0;  // the chance that a night is bad for every case
  double bad_for_one = 0;
  double correlation = 0;  // of a night's noise with the next one's
};

class Histories {
 public:
  Histories(const Weather& weather, uint64_t seed) : weather_(weather), random_(seed) {}

  // The changes in the first `cases` cases of one new history, less the unconfirmed ones. A few cases that do
  // not change stand in for the rest of the 200.
  std::vector<Change> changes(const Shape& shape, size_t cases) {
    std::vector<double> shared(kNights);
    for (double& factor : shared) factor = slowdown(weather_.bad_for_all);
    std::vector<Series> all(std::max<size_t>(cases, 9));
    for (size_t i = 0; i < all.size(); ++i) {
      double error = normal_(random_);
      for (size_t night = 0; night < kNights; ++night) {
        error = weather_.correlation * error +
                std::sqrt(1 - std::pow(weather_.correlation, 2)) * normal_(random_);
        all[i].times_us.push_back((i < cases ? shape(static_cast<double>(night)) : 1) * shared[night] *
                                  slowdown(weather_.bad_for_one) * std::exp(kNoise * error));
      }
    }
    const std::vector<std::vector<Change>> found = find_changes(all, {.series = kCases});
    std::vector<Change> changes;
    for (size_t i = 0; i < cases; ++i) changes.insert(changes.end(), found[i].begin(), found[i].end());
    std::erase_if(changes, [](const Change& change) { return change.state == ChangeState::Unconfirmed; });
    return changes;
  }

 private:
  double slowdown(double chance) {
    return std::bernoulli_distribution(chance)(random_) ? std::uniform_real_distribution(1.1, 2.0)(random_)
                                                        : 1;
  }

  Weather weather_;
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
};

struct Trial {
  const char* name;
  Shape shape;
  size_t cases;
  std::function<bool(const std::vector<Change>&)> is_right;
  double target;
};

bool is_one(const std::vector<Change>& changes, ChangeKind kind) {
  return changes.size() == 1 && changes[0].kind == kind && changes[0].state == ChangeState::Stands;
}

bool any_slower(const std::vector<Change>& changes) {
  return std::ranges::count(changes, ChangeState::Stands, &Change::state) > 0;
}

Shape drift_over(double nights) {
  return [=](double night) { return 1 + 0.2 * std::max(0.0, night - (kNights - 1 - nights)) / nights; };
}

std::vector<Trial> trials() {
  const auto dated = [](const std::vector<Change>& changes) {
    return is_one(changes, ChangeKind::Step) && changes[0].first + 1 >= kNights - 5 &&
           changes[0].first <= kNights - 4;
  };
  const auto drifts = [](const std::vector<Change>& changes) { return is_one(changes, ChangeKind::Drift); };
  const auto passing = [](double night) { return night >= 40 && night < 54 ? 1.12 : 1; };
  return {
      {"a 12% slowdown that ended six nights ago: it does not stand", passing, 1, std::not_fn(any_slower),
       0.95},
      {"no change: no alarm in any case", [](double) { return 1.0; }, kCases, std::not_fn(any_slower), 0.98},
      {"a 15% step, five nights old: found and dated within a night",
       [](double night) { return night < kNights - 5 ? 1 : 1.15; }, 1, dated, 0.95},
      {"a 20% drift over all the nights: found", drift_over(kNights - 1), 1, any_slower, 0.99},
      {"  and called a drift", drift_over(kNights - 1), 1, drifts, 0.9},
      {"a 20% drift over the last 20: found", drift_over(20), 1, any_slower, 0.99},
      {"  and called a drift", drift_over(20), 1, drifts, 0.8}};
}

}  // namespace
}  // namespace ringside

int main(int argc, char** argv) {
  using namespace ringside;
  const int count = argc > 1 ? std::stoi(argv[1]) : 1000;
  bool met = true;
  for (const Weather& weather :
       {Weather{"no bad nights"}, Weather{"one night in 20 is bad", 0.05},
        Weather{"one night in 20 is bad, for each case by itself", 0, 0.05},
        Weather{"nights are correlated by 0.5, for which there are no targets", 0, 0, 0.5}}) {
    fmt::print("{}\n", weather.name);
    for (const Trial& trial : trials()) {
      Histories histories(weather, 1);
      int right = 0;
      for (int i = 0; i < count; ++i)
        right += trial.is_right(histories.changes(trial.shape, trial.cases)) ? 1 : 0;
      met &= weather.correlation > 0 || right > trial.target * count;
      fmt::print("  {:5} of {}  {}\n", right, count, trial.name);
    }
  }
  return met ? 0 : 1;
}
