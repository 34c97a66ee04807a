// How a run ended.
#pragma once

#include "bench/model/result.hpp"

namespace ringside {

struct Outcome {
  RunStatus status = RunStatus::Ok;
  std::string reason;
  std::optional<Stall> stall;

  // Of a run's statuses, the one that comes first after Ok wins. A stall is kept in any case.
  void worsen(const Outcome& other) {
    if (!stall) stall = other.stall;
    if (other.status == RunStatus::Ok || (status != RunStatus::Ok && status <= other.status)) return;
    status = other.status;
    reason = other.reason;
  }
};

// The case in hand as it ends, where the outcome has cut it short: a timeout, or an error that left ranks
// stuck.
std::optional<CaseResult> cut_short(const std::optional<CaseResult>& in_hand, const Outcome& outcome);

// Where the outcome has cut the case `in_hand` short, that case is added and returned.
const CaseResult* end_report(Report& report, const Outcome& outcome,
                             const std::optional<CaseResult>& in_hand = {});

}  // namespace ringside
