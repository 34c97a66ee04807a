// Checks a lane's results, outside the timed regions. Every member is collective.
#pragma once

#include "bench/measure/lane.hpp"

namespace ringside {

struct WrongData {
  int64_t elements = 0;  // over all ranks
  std::string reason;
  std::optional<int> rank;  // that the reason is about
};

class Validator {
 public:
  Validator(const Lane& lane, const Team& team, World& world);

  // What the timed calls left behind.
  std::optional<WrongData> check_timed_output();

  // Calls back to back, each with new input and poisoned output, and with nothing to align the ranks.
  std::optional<WrongData> check_burst();

 private:
  std::optional<WrongData> check_barrier(const Sequence& calls);
  std::optional<WrongData> verdict(const char* when);
  [[nodiscard]] kernels::Mismatch* found() const { return kernels::as<kernels::Mismatch>(memory_.get()); }

  const Lane& lane_;
  const Team& team_;
  World& world_;
  size_t places_;  // a Mismatch for each step, and at least one
  Buffer memory_;
};

}  // namespace ringside
