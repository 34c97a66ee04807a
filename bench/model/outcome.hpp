// How a run or its repeated launches ended: the status, what was found wrong, and the exit code.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "bench/model/enums.hpp"
#include "bench/model/errors.hpp"
#include "bench/model/result.hpp"

namespace ringside {

struct Finding {
  std::string subject;  // such as a host or a launch; empty where it is about the whole
  std::string message;
  ExitCode exit_code = ExitCode::Finding;

  [[nodiscard]] std::string text() const { return subject.empty() ? message : subject + ": " + message; }
};

using Findings = std::vector<Finding>;

std::vector<std::string> texts_of(const Findings& findings);
std::string summary_of(const Findings& findings);  // on one line

// The one that wins where both apply.
ExitCode graver(ExitCode a, ExitCode b);

// The gravest of the status's code and the findings' codes.
ExitCode exit_code_for(RunStatus status, const Findings& findings = {});

// For a Report or an Outcome. Of the statuses, the one that comes first after Ok wins, with the first reason
// and cause that were given for it.
void worsen(auto& ended, RunStatus status, const std::string& reason, Cause cause = Cause::None) {
  if (status == RunStatus::Ok || (ended.status != RunStatus::Ok && ended.status <= status)) return;
  ended.status = status;
  ended.reason = reason;
  ended.cause = cause;
}

struct Outcome {
  RunStatus status = RunStatus::Ok;
  std::string reason;
  std::optional<Stall> stall;
  Cause cause = Cause::None;

  // The first stall is kept, whichever status wins.
  void worsen(const Outcome& other) {
    if (!stall) stall = other.stall;
    ringside::worsen(*this, other.status, other.reason, other.cause);
  }
};

inline bool has_failed(const CaseResult& result) {
  return result.status != CaseStatus::Ok && result.status != CaseStatus::Skipped;
}

// A timeout, or an error that left ranks stuck, cuts the case `in_hand` short. That case is added and
// returned, unless the report has it. In a soak it then replaces the result of an earlier pass that did not
// fail.
const CaseResult* end_report(Report& report, const Outcome& outcome,
                             const std::optional<CaseResult>& in_hand = {});

struct Launch {
  std::string path;
  Report report;  // incomplete, and of 0 ranks, where the launch left none
};

struct LaunchSet {
  std::string path;
  std::vector<Launch> launches;  // at least one
};

}  // namespace ringside
