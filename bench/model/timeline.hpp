// When each rank was at work during the first samples of a case.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ringside {

struct Span {
  std::string name;
  bool on_gpu = false;   // a kernel or copy, rather than a timed region
  int64_t start_ns = 0;  // after the case's first start among the ranks that share this rank's clock
  int64_t end_ns = 0;
};

using Timeline = std::vector<std::vector<Span>>;  // by rank

}  // namespace ringside
