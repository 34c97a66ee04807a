#include "bench/model/outcome.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace ringside {

std::vector<std::string> texts_of(const Findings& findings) {
  std::vector<std::string> texts;
  for (const Finding& finding : findings) texts.push_back(finding.text());
  return texts;
}

std::string summary_of(const Findings& findings) {
  return fmt::to_string(fmt::join(texts_of(findings), "; "));
}

ExitCode graver(ExitCode a, ExitCode b) {
  constexpr std::array kGravestFirst{ExitCode::BadInput, ExitCode::WrongData, ExitCode::Timeout,
                                     ExitCode::Failure,  ExitCode::Finding,   ExitCode::Inconclusive,
                                     ExitCode::Ok};
  return std::ranges::find(kGravestFirst, a) < std::ranges::find(kGravestFirst, b) ? a : b;
}

ExitCode exit_code_for(RunStatus status, const Findings& findings) {
  ExitCode code = status == RunStatus::Ok ? ExitCode::Ok : ExitCode::Failure;
  if (status == RunStatus::WrongData) code = ExitCode::WrongData;
  if (status == RunStatus::Timeout) code = ExitCode::Timeout;
  for (const Finding& finding : findings) code = graver(code, finding.exit_code);
  return code;
}

const CaseResult* end_report(Report& report, const Outcome& outcome,
                             const std::optional<CaseResult>& in_hand) {
  if (report.status == RunStatus::Incomplete) {
    report.status = RunStatus::Ok;
    report.reason.clear();
  }
  for (const CaseResult& result : report.cases) {
    if (result.status == CaseStatus::WrongData)
      worsen(report, RunStatus::WrongData, result.id + ": " + result.reason);
  }
  worsen(report, outcome.status, outcome.reason, outcome.cause);
  if (outcome.stall) report.run.stall = outcome.stall;

  const bool timed_out = outcome.status == RunStatus::Timeout;
  if (!in_hand || !(timed_out || outcome.stall)) return nullptr;
  CaseResult stuck = *in_hand;
  stuck.status = timed_out ? CaseStatus::Timeout : CaseStatus::Error;
  stuck.reason = outcome.reason;
  stuck.cause = outcome.cause;
  const auto kept = std::ranges::find(report.cases, stuck.id, &CaseResult::id);
  if (kept == report.cases.end()) return &report.cases.emplace_back(std::move(stuck));
  if (report.run.soak && !has_failed(*kept)) {
    stuck.soak = kept->soak;
    stuck.clocks = kept->clocks;
    *kept = std::move(stuck);
  }
  return nullptr;
}

}  // namespace ringside
