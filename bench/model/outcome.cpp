#include "bench/model/outcome.hpp"

#include <fmt/core.h>

namespace ringside {

std::optional<CaseResult> cut_short(const std::optional<CaseResult>& in_hand, const Outcome& outcome) {
  const bool timed_out = outcome.status == RunStatus::Timeout;
  if (!in_hand || !(timed_out || outcome.stall)) return {};
  CaseResult stuck = *in_hand;
  stuck.status = timed_out ? CaseStatus::Timeout : CaseStatus::Error;
  stuck.reason = outcome.reason;
  return stuck;
}

const CaseResult* end_report(Report& report, const Outcome& outcome,
                             const std::optional<CaseResult>& in_hand) {
  Outcome whole;
  if (report.status != RunStatus::Incomplete) whole = {report.status, report.reason};
  bool has_ended = false;
  for (const CaseResult& result : report.cases) {
    if (result.status == CaseStatus::WrongData)
      whole.worsen({RunStatus::WrongData, fmt::format("{}: {}", result.id, result.reason)});
    has_ended |= in_hand && result.id == in_hand->id;
  }
  whole.worsen(outcome);
  report.status = whole.status;
  report.reason = whole.reason;
  if (whole.stall) report.run.stall = whole.stall;
  const std::optional<CaseResult> stuck = cut_short(in_hand, outcome);
  return stuck && !has_ended ? &report.cases.emplace_back(*stuck) : nullptr;
}

}  // namespace ringside
