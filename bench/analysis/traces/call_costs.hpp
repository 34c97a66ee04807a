// What each distinct call costs a job's step.
#pragma once

#include "bench/analysis/traces/meetings.hpp"
#include "bench/model/result.hpp"

namespace ringside {

// Calls are the same where their operation, size, type and number of ranks are.
using CallKey = std::tuple<std::string, std::optional<int64_t>, std::string, int>;

CallKey key_of(const CallCost& cost);
CallKey key_of(const Trace& trace, const TracedUse& kernel);

// `alone` has the cases of any runs of the job's replay.
JobStep step_of(const std::vector<Trace>& traces, const std::vector<Meetings>& groups,
                const std::vector<CaseResult>& alone);

}  // namespace ringside
