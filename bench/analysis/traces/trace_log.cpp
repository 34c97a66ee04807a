// traced_job.hpp declares the functions.
#include <fmt/format.h>

#include <algorithm>

#include "bench/analysis/traces/traced_job.hpp"
#include "bench/ops/op.hpp"

namespace ringside {
namespace {

// The program's own calls are the whole record: a batch of sends has one kernel, which names none of them.
const std::vector<TracedUse>& calls_made(const Trace& trace) {
  return trace.issued.empty() ? trace.kernels : trace.issued;
}

LoggedHandle handle_of(const TracedGroup& group, const Trace& trace, size_t process) {
  LoggedHandle handle{.process = process,
                      .ranks = group.size,
                      .id = "group " + group.name,
                      .introduced = true,
                      .first = {process}};
  const auto own = std::ranges::find(group.members, trace.rank);
  if (group.size == trace.world_size) handle.rank = trace.rank;
  if (own == group.members.end()) return handle;
  handle.rank = static_cast<int>(own - group.members.begin());
  handle.id += fmt::format(" from {}", group.members[0]);
  handle.members = group.members;
  return handle;
}

void add_trace(JobLog& log, const Trace& trace, const LogOptions& options) {
  const size_t process = log.processes.size();
  log.files.push_back(trace.path);
  log.processes.push_back({"rank", trace.rank});
  // The whole job comes first, whether or not it has calls, since it puts the ranks in order.
  log.handles.push_back({.process = process,
                         .ranks = trace.world_size,
                         .rank = trace.rank,
                         .id = "job",
                         .introduced = true,
                         .first = {process}});
  const size_t first_group = log.handles.size();
  for (const TracedGroup& group : trace.groups) log.handles.push_back(handle_of(group, trace, process));

  LogPlace place{process};  // its line is the call's number
  for (const TracedUse& use : calls_made(trace)) {
    const TracedCall& traced = trace.calls[use.call];
    ++place.line;
    if (!traced.group) continue;
    if (!traced.call) {
      ++log.unknown[traced.name];
      continue;
    }
    const size_t handle = first_group + *traced.group;
    if (options.keep_order) log.events.push_back({handle, *traced.call, place});
    LoggedCall call = *traced.call;
    if (call.op == Op::SendRecv) call.root = 0;
    count_call(call, log.handles[handle], options.round_sizes);
    ++log.calls;
    log.uneven_exchanges += traced.is_uneven ? 1 : 0;
  }
}

// Kernels that no recorded call accounts for, by name.
std::map<std::string, int64_t> kernels_without_sizes(const std::vector<Trace>& traces) {
  std::map<std::string, int64_t> counts;
  for (const Trace& trace : traces) {
    const bool lists_sends = std::ranges::any_of(trace.issued, [&](const TracedUse& use) {
      return trace.calls[use.call].call.value_or(LoggedCall{}).op == Op::SendRecv;
    });
    for (const TracedUse& kernel : trace.kernels) {
      const TracedCall& call = trace.calls[kernel.call];
      if (!call.group && !(lists_sends && call.name == name_of(Op::SendRecv))) ++counts[call.name];
    }
  }
  return counts;
}

}  // namespace

void order_traces(std::vector<Trace>& traces) {
  std::ranges::stable_sort(traces, {}, &Trace::rank);
  for (size_t i = 1; i < traces.size(); ++i) {
    const Trace& earlier = traces[i - 1];
    if (earlier.rank == traces[i].rank) {
      throw InputError(
          "{} and {} are both of rank {}, or do not say; give one trace for each rank, of the same steps",
          earlier.path, traces[i].path, earlier.rank);
    }
    if (earlier.world_size != traces[i].world_size) {
      throw InputError("{} is of a job of {} ranks, and {} of one of {}", earlier.path, earlier.world_size,
                       traces[i].path, traces[i].world_size);
    }
  }
}

JobLog log_of(const std::vector<Trace>& traces, const LogOptions& options) {
  JobLog log;
  for (const Trace& trace : traces) add_trace(log, trace, options);
  std::vector<std::string> unsized;
  for (const auto& [name, count] : kernels_without_sizes(traces))
    unsized.push_back(fmt::format("{} x {}", count, name));
  const std::string files = traces.size() == 1 ? traces[0].path : fmt::format("the {} traces", traces.size());
  if (log.calls == 0 && !unsized.empty()) {
    throw InputError(
        "the kernels in {} ({}) lack the sizes, types and groups that a replay needs. Recent releases of "
        "PyTorch "
        "record them where CPU activity is on, as does NCCL's log; 'ringside diagnose' gives these kernels' "
        "times",
        files, fmt::join(unsized, ", "));
  }
  if (log.calls == 0) throw InputError("there is no call of NCCL's that Ringside has in {}", files);

  const size_t steps = traces[0].steps.size();
  log.notes.push_back(steps == 0 ? "the traces mark no steps"
                                 : "the counts are those of " + counted(steps, "step"));
  log.notes.emplace_back(
      "a trace gives neither the reduction nor whether a gather or a scatter is in place: they run as sums, "
      "out of place");
  if (!unsized.empty())
    log.notes.push_back(fmt::format("kernels with no sizes, as in a CUDA graph, may be left out: {}",
                                    fmt::join(unsized, ", ")));
  return log;
}

}  // namespace ringside
