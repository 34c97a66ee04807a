// How fast memory can be copied here, and so the least time in which a case's inputs can be read and its
// outputs written.
#pragma once

#include "bench/runtime/machine.hpp"

namespace ringside {

class CopyFloor {
 public:
  // Collective. A GPU copies more where the run's largest case leaves room, since a longer copy is truer.
  CopyFloor(Machine& machine, Memory memory, int64_t largest_case_bytes);

  // Counting reads and writes, on rank 0's GPU or host.
  [[nodiscard]] double gb_s() const { return bytes_per_us_.at(0) / 1000; }

  // Ranks that share a GPU or a host share its rate, and the slowest of those sets the floor.
  [[nodiscard]] double floor_us(const std::vector<int64_t>& bytes_by_rank) const;

 private:
  std::vector<int> domains_;          // for each rank, its GPU or host
  std::vector<double> bytes_per_us_;  // by domain
};

}  // namespace ringside
