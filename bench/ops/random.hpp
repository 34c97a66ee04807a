// Random choices that are the same on every standard library, which <random>'s distributions are not.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "kernels/portable.hpp"

namespace ringside {

class Random {
 public:
  explicit Random(uint64_t seed) : seed_(seed) {}

  uint64_t next() { return kernels::mix(seed_, drawn_++); }

  // From 0 up to but not including `bound`.
  uint64_t below(uint64_t bound) {
    __extension__ using Wide = unsigned __int128;
    return static_cast<uint64_t>((Wide{next()} * bound) >> 64);
  }

  // From 0 up to but not including 1.
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  uint64_t seed_;
  uint64_t drawn_ = 0;
};

// Weights in proportion to 1 / place^exponent, shuffled. They keep too few bits to show pow()'s rounding.
inline std::vector<uint64_t> zipf_weights(size_t count, double exponent, Random& random) {
  std::vector<uint64_t> weights;
  for (size_t place = 1; place <= count; ++place) {
    weights.push_back(1 + std::llround(0x1p32 * std::pow(static_cast<double>(place), -exponent)));
  }
  random.shuffle(weights);
  return weights;
}

}  // namespace ringside
