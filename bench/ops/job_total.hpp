// A job's time in communication: the sum over its cases of each one's median times its `calls`.
#pragma once

#include <span>

#include "bench/model/case_key.hpp"
#include "bench/model/result.hpp"

namespace ringside {

// 0 where the case has no weight.
double weight_of(const CaseResult& result);

// The parts of a case's id that say how the job is run, and not which of its calls the case is:
// "job/nccl/device/ranks=8".
CaseKey job_key(const CaseResult& result);

struct JobTotal {
  struct Share {
    const CaseResult* result;
    double time_us;
  };
  std::string id;
  double time_us = 0;
  double calls = 0;
  double untimed_calls = 0;   // of those, the ones whose cases have no time
  std::vector<Share> shares;  // the largest first
};

// One for each way in which the weighted cases were run. They point into `cases`.
std::vector<JobTotal> job_totals(std::span<const CaseResult> cases);

}  // namespace ringside
