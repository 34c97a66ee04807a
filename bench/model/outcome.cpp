#include "bench/model/outcome.hpp"

#include <fmt/core.h>

namespace ringside {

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
  if (!in_hand || has_ended || outcome.status != RunStatus::Timeout) return nullptr;
  CaseResult& stuck = report.cases.emplace_back(*in_hand);
  stuck.status = CaseStatus::Timeout;
  stuck.reason = outcome.reason;
  return &stuck;
}

}  // namespace ringside
