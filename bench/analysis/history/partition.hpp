// Optimal partitioning of points into level and sloping pieces.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace ringside {

struct NightPoint {
  size_t night = 0;
  double value = 0;
};

struct FittedPiece {
  size_t begin = 0;  // places among the points
  size_t end = 0;    // one past its last
  bool slopes = false;
  double first_value = 0;  // of the fitted line
  double last_value = 0;
};

// Each is in the units of a squared error.
struct Penalties {
  double piece = 0;
  double slope = 0;
};

// The pieces with the least sum of squared errors and penalties. A level piece has at least 4 points, or 3
// if it is the last, and a sloping one 10. It needs 4 points or more, and takes time that grows as the square
// of their number.
std::vector<FittedPiece> partition(std::span<const NightPoint> points, const Penalties& penalties);

}  // namespace ringside
