#include "bench/analysis/history/change_points.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/analysis/history/partition.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

constexpr size_t kWindow = 2 * kNightsToConfirm - 1;  // of the Hampel filter
constexpr double kStrayDeviations = 3;
constexpr int kMostFits = 6;
constexpr double kRisk = 0.02;        // of taking noise for a change, shared among all series and nights
constexpr double kSlopePenalty = 10;  // in squared deviations

using Points = std::vector<NightPoint>;

// From the differences between neighbours, which a step or a drift hardly touches. Those that are far above
// their median are left out.
double noise_of(const Points& points) {
  constexpr double kMostMedians = 5;
  std::vector<double> gaps;
  for (size_t i = 1; i < points.size(); ++i) gaps.push_back(std::abs(points[i].value - points[i - 1].value));
  const double most = kMostMedians * median(gaps);
  std::erase_if(gaps, [&](double gap) { return gap > most; });
  double squares = 0;
  for (const double gap : gaps) squares += gap * gap;
  return std::sqrt(squares / static_cast<double>(2 * gaps.size()));
}

// How far a point is from the median of the `width` points around it. At either end the window stays whole.
double distance_from_neighbours(const Points& points, size_t place, size_t width) {
  width = std::min(width, points.size());
  const size_t first = std::min(place - std::min(place, width / 2), points.size() - width);
  std::vector<double> window;
  for (size_t i = first; i < first + width; ++i) window.push_back(points[i].value);
  return std::abs(points[place].value - median(window));
}

Points without_strays(const Points& points, double noise) {
  Points kept;
  for (size_t i = 0; i < points.size(); ++i) {
    if (distance_from_neighbours(points, i, kWindow) <= kStrayDeviations * noise) kept.push_back(points[i]);
  }
  return kept;
}

// The square of each point's distance from the piece's line.
std::vector<double> squared_errors(const Piece& piece, const Points& points) {
  const auto night = [&](size_t place) { return static_cast<double>(points[place].night); };
  std::vector<double> errors;
  for (size_t i = piece.begin; i < piece.end; ++i) {
    const double along = (night(i) - night(piece.begin)) / (night(piece.end - 1) - night(piece.begin));
    errors.push_back(std::pow(points[i].value - std::lerp(piece.first_value, piece.last_value, along), 2));
  }
  return errors;
}

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// A closer estimate than that from neighbours, once the changes are known.
double noise_around(const std::vector<Piece>& pieces, const Points& points) {
  double squares = 0;
  size_t freedom = points.size();
  for (const Piece& piece : pieces) {
    squares += sum_of(squared_errors(piece, points));
    freedom -= piece.slopes ? 2 : 1;
  }
  return std::sqrt(squares / static_cast<double>(freedom));
}

// No point is over 4.5 deviations off, and the errors together are not far above the noise.
bool fits(const Piece& piece, const Points& points, double noise) {
  const std::vector<double> errors = squared_errors(piece, points);
  const auto count = static_cast<double>(std::max(kLeastNights, errors.size()));
  return std::ranges::max(errors) <= std::pow(4.5 * noise, 2) &&
         sum_of(errors) <= 2.5 * count * noise * noise;
}

// Where bad nights cluster, one may pass the filter and bend a piece towards itself. Each piece that does
// not fit its points loses the one that is furthest from a wider window's median.
Points without_misfits(const Points& points, const std::vector<Piece>& pieces, double noise) {
  Points kept;
  for (const Piece& piece : pieces) {
    std::vector<double> distances;
    if (!fits(piece, points, noise)) {
      for (size_t i = piece.begin; i < piece.end; ++i)
        distances.push_back(distance_from_neighbours(points, i, 2 * kWindow + 1));
    }
    const size_t furthest = piece.begin + (std::ranges::max_element(distances) - distances.begin());
    for (size_t i = piece.begin; i < piece.end; ++i) {
      if (distances.empty() || i != furthest) kept.push_back(points[i]);
    }
  }
  return kept;
}

// In squared deviations. Few points give a poor estimate of the noise, so this grows as Student's t does.
double penalty_for(size_t points, size_t series) {
  const double normal = 2 * std::log(static_cast<double>(points * series) / kRisk);
  const auto freedom = static_cast<double>(points);
  return freedom * std::expm1(normal / freedom);
}

struct Level {
  double value = 0;
  double variance = 0;  // as a multiple of one night's
};

// From one piece to the next, or along a piece that slopes.
struct Movement {
  Level from;
  Level to;
  size_t before = 0;  // nights, as in a Change
  size_t first = 0;
  size_t last = 0;
  bool is_jump = false;

  [[nodiscard]] double size() const { return to.value - from.value; }

  [[nodiscard]] Movement through(const Movement& later) const {
    return {.from = from, .to = later.to, .before = before, .first = first, .last = later.last};
  }
};

class Search {
 public:
  Search(Points points, const ChangeRules& rules)
      : all_(std::move(points)),
        least_size_(std::log1p(rules.threshold)),
        penalty_(penalty_for(all_.size(), rules.series)) {
    // Times that hardly vary would otherwise make a piece of every last digit.
    const double least_noise = least_size_ / 20;
    kept_ = without_strays(all_, std::max(least_noise, noise_of(all_)));
    if (kept_.size() < kNightsToConfirm) kept_ = all_;
    noise_ = std::max(least_noise, noise_of(kept_));
    // The first fit is lenient, so that a change that it misses does not pass for noise.
    fit(penalty_ / 2);
    noise_ = std::max(least_noise, noise_around(pieces_, kept_));
    fit(penalty_);
  }

  void describe(Series& series) const {
    for (const Piece& piece : pieces_) {
      series.stretches.push_back({kept_[piece.begin].night, kept_[piece.end - 1].night,
                                  std::exp(piece.first_value), std::exp(piece.last_value)});
    }
    for (const NightPoint& point : all_) {
      if (!std::ranges::binary_search(kept_, point.night, {}, &NightPoint::night))
        series.strays.push_back(point.night);
    }
    series.noise = noise_;
    const double variance = 1.0 / kNightsToConfirm + 1 / static_cast<double>(all_.size() - kNightsToConfirm);
    // A step of just the least size that counts would be found only half of the time.
    const double error = noise_ * std::sqrt(variance);
    series.least_step = std::expm1(std::max(least_size_, error * std::sqrt(penalty_)) + 2 * error);
  }

  // A jump that counts is a step. Lesser jumps and slopes add up, and are a drift once their sum counts.
  [[nodiscard]] std::vector<Movement> changes() const {
    std::vector<Movement> changes;
    std::vector<Movement> lesser;  // since the last change
    for (const Movement& movement : movements()) {
      if (movement.is_jump && counts(movement)) {
        changes.push_back(movement);
        lesser.clear();
        continue;
      }
      const bool follows_drift = lesser.empty() && !changes.empty() && !changes.back().is_jump;
      if (follows_drift && changes.back().size() * movement.size() > 0) {
        changes.back() = changes.back().through(movement);
        continue;
      }
      lesser.push_back(movement);
      if (const std::optional<Movement> drift = drift_in(lesser)) {
        changes.push_back(*drift);
        lesser.clear();
      }
    }
    return changes;
  }

  // The latest nights, where all are well above the last level but are too few to be a level of their own.
  [[nodiscard]] std::optional<Movement> unconfirmed() const {
    const Level from = level_of(pieces_.back(), pieces_.back().last_value);
    std::optional<Movement> found;
    std::vector<double> values;
    for (size_t i = all_.size() - 1; all_[i].night > kept_.back().night && all_[i].value > from.value; --i) {
      values.push_back(all_[i].value);
      const Level to{median(values), 1 / static_cast<double>(values.size())};
      found = {from, to, all_[i - 1].night, all_[i].night, all_[i].night, /*is_jump=*/true};
    }
    return found && counts(*found) ? found : std::nullopt;
  }

 private:
  void fit(double penalty) {
    for (int attempt = 1;; ++attempt) {
      pieces_ =
          partition(kept_, {.piece = penalty * noise_ * noise_, .slope = kSlopePenalty * noise_ * noise_});
      Points fewer = without_misfits(kept_, pieces_, noise_);
      if (attempt == kMostFits || fewer.size() == kept_.size() || fewer.size() < kNightsToConfirm) return;
      kept_ = std::move(fewer);
    }
  }

  // The ends of a fitted line are less sure than a mean, and they err in opposite directions.
  static Level level_of(const Piece& piece, double value) {
    return {value, (piece.slopes ? 6.0 : 1.0) / static_cast<double>(piece.end - piece.begin)};
  }

  [[nodiscard]] bool counts(const Movement& movement) const {
    const double size = std::abs(movement.size());
    const double variance = (movement.from.variance + movement.to.variance) * noise_ * noise_;
    return size > least_size_ && size * size > penalty_ * variance;
  }

  // The largest sum that counts, of those that end with the last movement.
  [[nodiscard]] std::optional<Movement> drift_in(const std::vector<Movement>& movements) const {
    std::optional<Movement> largest;
    for (const Movement& start : movements) {
      const Movement sum = start.through(movements.back());
      if (counts(sum) && (!largest || std::abs(sum.size()) > std::abs(largest->size()))) largest = sum;
    }
    return largest;
  }

  // A step may have begun on any of the bad nights just before its first sound one, so it is dated to their
  // middle. The filter may also have left out a night that was plainly at the old level.
  [[nodiscard]] Movement jump(const Piece& earlier, const Piece& later) const {
    const Level from = level_of(earlier, earlier.last_value);
    const auto sound = std::ranges::lower_bound(all_, kept_[later.begin].night, {}, &NightPoint::night);
    auto before = sound - 1;
    while (before->night > kept_[earlier.end - 1].night && std::abs(before->value - from.value) > 2 * noise_)
      --before;
    const auto first = sound - (sound - before - 1) / 2;
    return {from,          level_of(later, later.first_value),
            before->night, first->night,
            sound->night,  /*is_jump=*/true};
  }

  [[nodiscard]] std::vector<Movement> movements() const {
    std::vector<Movement> movements;
    for (size_t i = 0; i < pieces_.size(); ++i) {
      const Piece& piece = pieces_[i];
      if (i > 0) movements.push_back(jump(pieces_[i - 1], piece));
      if (!piece.slopes) continue;
      movements.push_back({level_of(piece, piece.first_value), level_of(piece, piece.last_value),
                           kept_[piece.begin].night, kept_[piece.begin + 1].night,
                           kept_[piece.end - 1].night});
    }
    return movements;
  }

  Points all_;
  double least_size_;
  double penalty_;
  Points kept_;
  double noise_ = 0;
  std::vector<Piece> pieces_;
};

Change change_of(const std::string& id, const Movement& movement, ChangeState state) {
  return {.id = id,
          .kind = movement.is_jump ? ChangeKind::Step : ChangeKind::Drift,
          .state = state,
          .before = movement.before,
          .first = movement.first,
          .last = movement.last,
          .before_us = std::exp(movement.from.value),
          .after_us = std::exp(movement.to.value)};
}

}  // namespace

std::vector<Change> find_changes(Series& series, const ChangeRules& rules) {
  Points points;
  for (size_t night = 0; night < series.times_us.size(); ++night) {
    if (series.times_us[night] > 0) points.push_back({night, std::log(series.times_us[night])});
  }
  if (points.size() < kLeastNights) return {};
  const Search search(std::move(points), rules);
  search.describe(series);
  std::vector<Change> changes;
  for (const Movement& movement : search.changes())
    changes.push_back(
        change_of(series.id, movement, movement.size() > 0 ? ChangeState::Stands : ChangeState::Faster));
  if (const std::optional<Movement> latest = search.unconfirmed())
    changes.push_back(change_of(series.id, *latest, ChangeState::Unconfirmed));
  return changes;
}

}  // namespace ringside
