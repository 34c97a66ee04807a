#include "bench/analysis/history/partition.hpp"

#include <algorithm>
#include <cmath>

namespace ringside {
namespace {

constexpr size_t kShortestLevel = 4;
constexpr size_t kShortestLastLevel = 3;  // a new level may have lost a point as a bad night
constexpr size_t kShortestSlope = 10;

// Over some points, with the night as x and the value as y.
struct Sums {
  double count = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0;

  [[nodiscard]] Sums plus(const NightPoint& point) const {
    const auto night = static_cast<double>(point.night);
    return {count + 1,
            x + night,
            y + point.value,
            xx + night * night,
            xy + night * point.value,
            yy + point.value * point.value};
  }

  Sums operator-(const Sums& other) const {
    return {count - other.count, x - other.x, y - other.y, xx - other.xx, xy - other.xy, yy - other.yy};
  }

  [[nodiscard]] double covariation() const { return xy - x * y / count; }
  [[nodiscard]] double slope() const { return covariation() / (xx - x * x / count); }
  [[nodiscard]] double level_error() const { return yy - y * y / count; }
  [[nodiscard]] double slope_saves() const { return slope() * covariation(); }
};

}  // namespace

std::vector<FittedPiece> partition(std::span<const NightPoint> points, const Penalties& penalties) {
  std::vector<Sums> before(1);  // each point
  for (const NightPoint& point : points) before.push_back(before.back().plus(point));

  // For each number of points from the start: their least cost, and the last piece that gives it.
  std::vector<double> cost(before.size(), INFINITY);
  std::vector<FittedPiece> last(before.size());
  cost[0] = 0;
  for (size_t end = kShortestLevel; end <= points.size(); ++end) {
    const size_t shortest = end == points.size() ? kShortestLastLevel : kShortestLevel;
    for (size_t begin = 0; begin + shortest <= end; ++begin) {
      const Sums sums = before[end] - before[begin];
      const double saved = end - begin < kShortestSlope ? 0 : sums.slope_saves() - penalties.slope;
      const double total = cost[begin] + penalties.piece + sums.level_error() - std::max(0.0, saved);
      if (total >= cost[end]) continue;
      cost[end] = total;
      last[end] = {.begin = begin, .end = end, .slopes = saved > 0};
    }
  }

  std::vector<FittedPiece> pieces;
  for (size_t end = points.size(); end > 0; end = last[end].begin) {
    FittedPiece& piece = pieces.emplace_back(last[end]);
    const Sums sums = before[end] - before[piece.begin];
    const double slope = piece.slopes ? sums.slope() : 0;
    const auto fitted = [&](size_t place) {
      return sums.y / sums.count + slope * (static_cast<double>(points[place].night) - sums.x / sums.count);
    };
    piece.first_value = fitted(piece.begin);
    piece.last_value = fitted(end - 1);
  }
  std::ranges::reverse(pieces);
  return pieces;
}

}  // namespace ringside
