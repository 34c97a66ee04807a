// One verdict from all the stages of `accept`.
#pragma once

#include <map>

#include "bench/model/shown_run.hpp"

namespace ringside {

struct Survey {
  Topology topology;
  std::vector<std::string> stored_findings;  // only the job could tell whether its ranks had usable GPUs
};

// What the stages left. One that never began has nothing here.
struct StageResults {
  std::optional<Survey> survey;
  std::map<AcceptStage, Report> reports;      // with their lists of ranks and groups loaded
  std::map<AcceptStage, Diagnosis> of_pairs;  // from `diagnose_links`, for the stages that have them
};

Diagnosis diagnose_acceptance(const Acceptance& acceptance, const StageResults& results,
                              const Criteria& criteria);

// What a survey found wrong, as one suspect.
Diagnosis diagnose_survey(const Survey& survey);

// The same against the spec, with the hosts named where most are sound.
Diagnosis judge_survey(const Survey& survey, const Acceptance& acceptance, const Criteria& criteria);

// What was bought, beside what the job found.
std::vector<SpecLine> spec_lines(const RunInfo& run, const Criteria& criteria);

// The GPUs and NICs whose counters of errors rose, and those whose counters could not be read.
Diagnosis judge_error_counts(const Acceptance& acceptance);

}  // namespace ringside
