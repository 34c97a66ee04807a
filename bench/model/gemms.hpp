// Matrix products, as a case asks for them.
#pragma once

#include <cstddef>

namespace ringside {

// An M x K matrix times the transpose of an N x K one gives M x N. All three are stored by rows.
struct GemmShape {
  size_t m;
  size_t n;
  size_t k;
};

// The same product, some times over.
struct Gemms {
  GemmShape shape{4096, 4096, 4096};
  int repeats = 1;
};

}  // namespace ringside
