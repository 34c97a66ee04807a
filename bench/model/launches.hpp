// Repeated launches of one sweep, and the exit code that their outcomes come to.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "bench/model/errors.hpp"
#include "bench/model/result.hpp"

namespace ringside {

struct Launch {
  std::string path;
  Report report;  // incomplete, and of 0 ranks, where the launch left none
};

struct LaunchSet {
  std::string path;
  std::vector<Launch> launches;  // at least one
};

// The one that wins where both apply.
inline ExitCode graver(ExitCode a, ExitCode b) {
  constexpr std::array kGravestFirst{ExitCode::BadInput, ExitCode::WrongData, ExitCode::Timeout,
                                     ExitCode::Failure,  ExitCode::Finding,   ExitCode::Inconclusive,
                                     ExitCode::Ok};
  return *std::find_if(kGravestFirst.begin(), kGravestFirst.end(),
                       [&](ExitCode code) { return code == a || code == b; });
}

inline ExitCode exit_code_for(RunStatus status) {
  if (status == RunStatus::Ok) return ExitCode::Ok;
  if (status == RunStatus::WrongData) return ExitCode::WrongData;
  return status == RunStatus::Timeout ? ExitCode::Timeout : ExitCode::Failure;
}

// Keeps the gravest status, and the first reason for it.
inline void worsen(Report& report, RunStatus status, std::string reason) {
  if (status == RunStatus::Ok || (report.status != RunStatus::Ok && report.status <= status)) return;
  report.status = status;
  report.reason = std::move(reason);
}

}  // namespace ringside
