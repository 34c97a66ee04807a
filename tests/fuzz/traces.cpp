// The traces of a job's ranks, as far as their diagnosis and their profile.
#include <utility>

#include "bench/analysis/replay/logged_job.hpp"
#include "bench/analysis/traces/traced_job.hpp"
#include "bench/formats/torch/torch_trace.hpp"
#include "tests/fuzz/target.hpp"

namespace ringside::fuzz {
namespace {

Trace trace_in(std::string_view text) {
  Trace trace = read_torch_trace([&] { return std::exchange(text, {}); }, "trace");
  measure_exposure(trace);
  return trace;
}

const Target kTraces("traces", [](const Input& input) {
  std::vector<Trace> traces{trace_in(input.text)};
  for (const auto& [name, text] : input.others) traces.push_back(trace_in(text));
  order_traces(traces);
  const StepTimes times = diagnose_traces(traces, {}, {}).step.value_or(JobStep()).times;
  expect(times.exposed_us <= times.communication_us * 1.001 + 1, "no more is exposed than ran");
  const JobLog log = log_of(traces, {.keep_order = true});
  const JobRanks job = find_ranks(log, traces[0].world_size);
  profile_of(log, job);
  order_of(log, job, {});
});

}  // namespace
}  // namespace ringside::fuzz
