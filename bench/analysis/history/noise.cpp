#include "bench/analysis/history/noise.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/analysis/statistics.hpp"
#include "bench/model/history.hpp"

namespace ringside {
namespace {

constexpr size_t kWindow = 2 * kNightsToConfirm - 1;
constexpr double kStrayDeviations = 3;

// How far a point is from the median of the `width` points around it. At either end the window stays whole.
double distance_from_neighbours(const Points& points, size_t place, size_t width) {
  width = std::min(width, points.size());
  const size_t first = std::min(place - std::min(place, width / 2), points.size() - width);
  std::vector<double> window;
  for (size_t i = first; i < first + width; ++i) window.push_back(points[i].value);
  return std::abs(points[place].value - median(window));
}

// Each point's distance above the piece's line.
std::vector<double> errors_of(const FittedPiece& piece, const Points& points) {
  const auto night = [&](size_t place) { return static_cast<double>(points[place].night); };
  std::vector<double> errors;
  for (size_t i = piece.begin; i < piece.end; ++i) {
    const double along = (night(i) - night(piece.begin)) / (night(piece.end - 1) - night(piece.begin));
    errors.push_back(points[i].value - std::lerp(piece.first_value, piece.last_value, along));
  }
  return errors;
}

double sum_of_squares(const std::vector<double>& values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

// No point is over 4.5 deviations off, and the errors together are not far above the noise.
bool fits(const FittedPiece& piece, const Points& points, double noise) {
  const std::vector<double> errors = errors_of(piece, points);
  const auto count = static_cast<double>(std::max(kLeastNights, errors.size()));
  return std::ranges::all_of(errors, [&](double error) { return std::abs(error) <= 4.5 * noise; }) &&
         sum_of_squares(errors) <= 2.5 * count * noise * noise;
}

}  // namespace

double noise_of(const Points& points) {
  constexpr double kMostMedians = 5;  // a larger difference is a step or a bad night
  std::vector<double> gaps;
  for (size_t i = 1; i < points.size(); ++i) gaps.push_back(std::abs(points[i].value - points[i - 1].value));
  const double most = kMostMedians * median(gaps);
  std::erase_if(gaps, [&](double gap) { return gap > most; });
  return std::sqrt(sum_of_squares(gaps) / static_cast<double>(2 * gaps.size()));
}

double noise_around(const std::vector<FittedPiece>& pieces, const Points& points) {
  double squares = 0;
  size_t freedom = points.size();
  for (const FittedPiece& piece : pieces) {
    squares += sum_of_squares(errors_of(piece, points));
    freedom -= piece.slopes ? 2 : 1;
  }
  return std::sqrt(squares / static_cast<double>(freedom));
}

double correlation_around(const std::vector<FittedPiece>& pieces, const Points& points) {
  double squares = 0;
  double products = 0;
  for (const FittedPiece& piece : pieces) {
    const std::vector<double> errors = errors_of(piece, points);
    squares += sum_of_squares(errors);
    products += std::inner_product(errors.begin() + 1, errors.end(), errors.begin(), 0.0);
  }
  return squares > 0 ? products / squares : 0;
}

Points without_strays(const Points& points, double noise) {
  Points kept;
  for (size_t i = 0; i < points.size(); ++i) {
    if (distance_from_neighbours(points, i, kWindow) <= kStrayDeviations * noise) kept.push_back(points[i]);
  }
  return kept;
}

Points without_misfits(const Points& points, const std::vector<FittedPiece>& pieces, double noise) {
  Points kept;
  for (const FittedPiece& piece : pieces) {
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

}  // namespace ringside
