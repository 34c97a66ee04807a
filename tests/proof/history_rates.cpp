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
struct BadNights {
  const char* name;
  double of_all_cases;  // the chance that a night is bad for every case
  double of_one_case;
};

class Histories {
 public:
  Histories(const BadNights& bad, uint64_t seed) : bad_(bad), random_(seed) {}

  // The changes in each of `cases` cases of one new history, less the unconfirmed ones.
  std::vector<Change> changes(const Shape& shape, size_t cases) {
    std::vector<double> shared(kNights);
    for (double& factor : shared) factor = slowdown(bad_.of_all_cases);
    std::vector<Change> all;
    for (size_t i = 0; i < cases; ++i) {
      Series series;
      for (size_t night = 0; night < kNights; ++night) {
        series.times_us.push_back(shape(static_cast<double>(night)) * shared[night] *
                                  slowdown(bad_.of_one_case) *
                                  std::lognormal_distribution(0.0, kNoise)(random_));
      }
      std::ranges::move(find_changes(series, {.series = kCases}), std::back_inserter(all));
    }
    std::erase_if(all, [](const Change& change) { return change.state == ChangeState::Unconfirmed; });
    return all;
  }

 private:
  double slowdown(double chance) {
    return std::bernoulli_distribution(chance)(random_) ? std::uniform_real_distribution(1.1, 2.0)(random_)
                                                        : 1;
  }

  BadNights bad_;
  std::mt19937_64 random_;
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

// A slowdown that is over counts too.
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
  return {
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
  for (const BadNights& bad : {BadNights{"no bad nights", 0, 0}, BadNights{"one night in 20 is bad", 0.05, 0},
                               BadNights{"one night in 20 is bad, for each case by itself", 0, 0.05}}) {
    fmt::print("{}\n", bad.name);
    for (const Trial& trial : trials()) {
      Histories histories(bad, 1);
      int right = 0;
      for (int i = 0; i < count; ++i)
        right += trial.is_right(histories.changes(trial.shape, trial.cases)) ? 1 : 0;
      met &= right > trial.target * count;
      fmt::print("  {:5} of {}  {}\n", right, count, trial.name);
    }
  }
  return met ? 0 : 1;
}
