#include "bench/analysis/history/change_points.hpp"

#include <algorithm>
#include <cmath>

#include "bench/analysis/history/noise.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

constexpr int kMostFits = 6;
constexpr double kRisk = 0.02;        // of taking noise for a change, shared among all series and nights
constexpr double kSlopePenalty = 10;  // in squared deviations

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

// What all the series show together, and no one of them can.
struct Common {
  // Of each night's error with the next one's, which makes a run of nights less evidence.
  double correlation = 0;
  std::set<size_t> bad_nights;
};

class Search {
 public:
  Search(Points points, const ChangeRules& rules, const Common& common)
      : all_(std::move(points)),
        least_size_(std::log1p(rules.threshold)),
        penalty_(penalty_for(all_.size(), rules.series) * (1 + common.correlation) /
                 (1 - common.correlation)) {
    // Times that hardly vary would otherwise make a piece of every last digit.
    const double least_noise = least_size_ / 20;
    kept_ = without_strays(all_, std::max(least_noise, noise_of(all_)));
    std::erase_if(kept_, [&](const NightPoint& point) { return common.bad_nights.contains(point.night); });
    if (kept_.size() < kNightsToConfirm) kept_ = all_;
    noise_ = std::max(least_noise, noise_of(kept_));
    // The first fit is lenient, so that a change that it misses does not pass for noise.
    fit(penalty_ / 2);
    noise_ = std::max(least_noise, noise_around(pieces_, kept_));
    fit(penalty_);
    correlation_ = noise_ > least_noise ? correlation_around(pieces_, kept_) : 0;
    settle_latest_nights();
  }

  [[nodiscard]] double correlation() const { return correlation_; }

  void describe(Series& series) const {
    series.stretches.clear();
    series.strays.clear();
    for (const FittedPiece& piece : pieces_) {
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

  // Whether a rise is back within the threshold. That needs less evidence than finding the rise did.
  [[nodiscard]] bool is_undone(const Movement& rise) const {
    constexpr double kDeviations = 3;
    const double highest = rise.from.value + least_size_;
    for (const Movement& later : movements()) {
      if (later.first > rise.last && later.size() < 0 && later.to.value <= highest) return true;
    }
    double sum = 0;
    double count = 0;
    for (auto point = kept_.rbegin(); point != kept_.rend() && point->night > rise.last; ++point) {
      sum += point->value;
      const double mean = sum / ++count;
      if (count >= kNightsToConfirm && mean <= highest &&
          mean + kDeviations * noise_ / std::sqrt(count) < rise.to.value)
        return true;
    }
    return false;
  }

  // The latest nights, where all are well above the last level but are too few to be a level of their own.
  [[nodiscard]] std::optional<Movement> unconfirmed() const {
    const Points latest = latest_slow_nights();
    if (latest.empty()) return {};
    std::vector<double> values;
    for (const NightPoint& point : latest) values.push_back(point.value);
    const Movement rise{level_of(pieces_.back(), pieces_.back().last_value),
                        {median(values), 1 / static_cast<double>(values.size())},
                        all_.rbegin()[std::ssize(latest)].night,
                        latest[0].night,
                        latest[0].night,
                        /*is_jump=*/true};
    return counts(rise) ? std::optional(rise) : std::nullopt;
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

  // Those after the last piece that are all above it.
  [[nodiscard]] Points latest_slow_nights() const {
    auto first = all_.end();
    while (first[-1].night > kept_.back().night && first[-1].value > pieces_.back().last_value + least_size_)
      --first;
    return {first, all_.end()};
  }

  // A new level needs kNightsToConfirm nights, and has them even if they are too erratic for the filter.
  void settle_latest_nights() {
    if (pieces_.size() > 1) {
      const size_t before = jump(pieces_.rbegin()[1], pieces_.back()).before;
      if (all_.rbegin()[kNightsToConfirm - 1].night <= before) {
        kept_.resize(pieces_.back().begin);
        pieces_.pop_back();
      }
    }
    const Points latest = latest_slow_nights();
    const std::optional<Movement> rise = unconfirmed();
    if (!rise || latest.size() < kNightsToConfirm) return;
    pieces_.push_back(
        {kept_.size(), kept_.size() + latest.size(), /*slopes=*/false, rise->to.value, rise->to.value});
    kept_.insert(kept_.end(), latest.begin(), latest.end());
  }

  // The ends of a fitted line are less sure than a mean, and they err in opposite directions.
  static Level level_of(const FittedPiece& piece, double value) {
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
  [[nodiscard]] Movement jump(const FittedPiece& earlier, const FittedPiece& later) const {
    const Level from = level_of(earlier, earlier.last_value);
    const auto sound = std::ranges::lower_bound(all_, kept_[later.begin].night, {}, &NightPoint::night);
    auto before = sound - 1;
    while (before->night > kept_[earlier.end - 1].night && std::abs(before->value - from.value) > 2 * noise_)
      --before;
    const auto first = sound - (sound - before - 1) / 2;
    return {.from = from,
            .to = level_of(later, later.first_value),
            .before = before->night,
            .first = first->night,
            .last = sound->night,
            .is_jump = true};
  }

  [[nodiscard]] std::vector<Movement> movements() const {
    std::vector<Movement> movements;
    for (size_t i = 0; i < pieces_.size(); ++i) {
      const FittedPiece& piece = pieces_[i];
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
  std::vector<FittedPiece> pieces_;
  double correlation_ = 0;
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

std::vector<Change> changes_of(const Search& search, const std::string& id) {
  std::vector<Change> changes;
  for (const Movement& movement : search.changes()) {
    ChangeState state = ChangeState::Faster;
    if (movement.size() > 0) state = search.is_undone(movement) ? ChangeState::Over : ChangeState::Stands;
    changes.push_back(change_of(id, movement, state));
  }
  if (const std::optional<Movement> latest = search.unconfirmed())
    changes.push_back(change_of(id, *latest, ChangeState::Unconfirmed));
  return changes;
}

std::optional<Search> search_in(const Series& series, const ChangeRules& rules, const Common& common) {
  Points points;
  for (size_t night = 0; night < series.times_us.size(); ++night) {
    if (series.times_us[night] > 0) points.push_back({night, std::log(series.times_us[night])});
  }
  if (points.size() < kLeastNights) return {};
  return Search(std::move(points), rules, common);
}

// One series gives only a rough figure, so this is the median over all, and 0 where chance could explain it.
double common_correlation(const std::vector<double>& correlations, size_t nights) {
  constexpr double kMostCorrelation = 0.8;
  const double typical = median(correlations);
  return typical < 2 / std::sqrt(static_cast<double>(nights)) ? 0 : std::min(typical, kMostCorrelation);
}

}  // namespace

std::set<size_t> bad_nights_of(std::span<const Series> all) {
  std::map<size_t, size_t> strays;
  for (const Series& series : all) {
    for (const size_t night : series.strays) ++strays[night];
  }
  std::set<size_t> nights;
  for (const auto& entry : strays) {
    const auto is_timed = [&](const Series& series) { return series.times_us[entry.first] > 0; };
    if (2 * entry.second > static_cast<size_t>(std::ranges::count_if(all, is_timed)))
      nights.insert(entry.first);
  }
  return nights;
}

// Each series is searched by itself, and then again with what they have in common.
std::vector<std::vector<Change>> find_changes(std::span<Series> all, const ChangeRules& rules) {
  std::vector<double> correlations;
  for (Series& series : all) {
    const std::optional<Search> search = search_in(series, rules, {});
    if (!search) continue;
    search->describe(series);
    correlations.push_back(search->correlation());
  }
  std::vector<std::vector<Change>> changes(all.size());
  if (correlations.empty()) return changes;
  const Common common{common_correlation(correlations, all[0].times_us.size()), bad_nights_of(all)};
  for (size_t i = 0; i < all.size(); ++i) {
    const std::optional<Search> search = search_in(all[i], rules, common);
    if (!search) continue;
    search->describe(all[i]);
    changes[i] = changes_of(*search, all[i].id);
  }
  return changes;
}

}  // namespace ringside
