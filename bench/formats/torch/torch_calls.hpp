// From PyTorch's names for calls, types and groups to Ringside's.
#pragma once

#include "bench/formats/torch/trace_events.hpp"
#include "bench/model/job_trace.hpp"

namespace ringside {

inline constexpr int64_t kMostTracedRanks = 1 << 20;

// Throws InputError unless the value is absent, which is 0, or a whole number from 0 to `most`.
int64_t whole_in_trace(const std::optional<double>& value, std::string_view what, int64_t most);

bool is_nccl_kernel(std::string_view name);

// False for what PyTorch records as a call though it moves nothing, such as a wait.
bool is_communication(const TraceEvent& event);

// Each is of an event that is communication, and throws InputError. The call's `group` is left unset.
TracedGroup group_of(const TraceEvent& event);
TracedCall call_of(const TraceEvent& event);

// Of a kernel with no arguments.
TracedCall call_named_by(std::string_view kernel);

}  // namespace ringside
