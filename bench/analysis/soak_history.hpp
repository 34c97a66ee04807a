// One case's times over the passes of a soak, in memory that does not grow with them.
#pragma once

#include "bench/model/result.hpp"

namespace ringside {

class SoakHistory {
 public:
  // Of a pass that ended `at_s` into the soak. Returns whether it had a stall.
  bool add(const Summary& time_us, bool throttled, double at_s);

  [[nodiscard]] const SoakResult& result() const { return result_; }

 private:
  void judge_drift();

  std::vector<double> medians_us_;  // of every `stride_`th pass
  int64_t stride_ = 1;
  SoakResult result_;
};

// A sentence each for drift, stalls and hardware throttling. None for a case that was not soaked.
std::vector<std::string> soak_findings(const CaseResult& result);

}  // namespace ringside
