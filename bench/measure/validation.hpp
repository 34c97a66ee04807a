// Checks a case's results, outside the timed regions and on the device. Every member is collective.
#pragma once

#include "bench/measure/sequence.hpp"

namespace ringside {

struct WrongData {
  int64_t elements = 0;  // over all ranks
  std::string reason;
};

class Validator {
 public:
  Validator(const Stage& stage, const SlotPlan& slots);

  // What the timed calls left behind.
  std::optional<WrongData> check_timed_output();

  // Calls back to back, each with new input and poisoned output, and with nothing to align the ranks.
  std::optional<WrongData> check_burst();

 private:
  std::optional<WrongData> check_barrier(const Sequence& calls);
  std::optional<WrongData> verdict(const char* when);
  [[nodiscard]] kernels::Mismatch* mismatch() const { return kernels::as<kernels::Mismatch>(memory_.get()); }

  const Stage& stage_;
  const SlotPlan& slots_;
  Buffer memory_;
};

}  // namespace ringside
