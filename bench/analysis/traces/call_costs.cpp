#include "bench/analysis/traces/call_costs.hpp"

#include "bench/analysis/statistics.hpp"
#include "bench/ops/collective/collective.hpp"

namespace ringside {
namespace {

struct Tally {
  double calls = 0;
  double total_us = 0;
  double exposed_us = 0;
  std::vector<double> times_us;
  std::vector<double> shortest_us;
};

// The job's calls were NCCL's, so no other backend's time stands for them.
std::optional<double> time_alone(const CallCost& call, const std::vector<CaseResult>& alone) {
  std::vector<double> times_us;
  for (const CaseResult& result : alone) {
    const bool is_grouped = !result.groups.empty();
    const int64_t ranks =
        is_grouped ? std::ssize(result.groups[0].ranks) : whole_field(result.params, "ranks");
    const int64_t size_bytes =
        is_grouped ? result.groups[0].size_bytes : whole_field(result.params, "size_bytes");
    if (result.status == CaseStatus::Ok && result.time_us && size_bytes == call.size_bytes &&
        ranks == call.ranks && field_text(result.params, "op") == call.op &&
        field_text(result.params, "dtype") == call.dtype && field_text(result.params, "backend") == "nccl")
      times_us.push_back(result.time_us->p50);
  }
  return times_us.empty() ? std::nullopt : std::optional(median(times_us));
}

}  // namespace

CallKey key_of(const CallCost& cost) { return {cost.op, cost.size_bytes, cost.dtype, cost.ranks}; }

CallKey key_of(const Trace& trace, const TracedUse& kernel) {
  const TracedCall& traced = trace.calls[kernel.call];
  const int ranks = traced.group ? trace.groups[*traced.group].size : 0;
  if (!traced.call) return {traced.name, std::nullopt, "", ranks};
  const LoggedCall& call = *traced.call;
  const int64_t elements = call.count * (counts_per_rank(call.op) ? ranks : 1);
  return {traced.name, elements * static_cast<int64_t>(size_of(call.dtype)), std::string(name_of(call.dtype)),
          ranks};
}

JobStep step_of(const std::vector<Trace>& traces, const std::vector<Meetings>& groups,
                const std::vector<CaseResult>& alone) {
  JobStep step{traces[0].world_size, static_cast<int>(traces.size()), traces[0].steps.size()};
  const double rank_weight = 1 / static_cast<double>(traces.size());
  std::map<CallKey, Tally> tallies;
  for (const Trace& trace : traces) {
    step.times.step_us += rank_weight * trace.times.step_us;
    step.times.communication_us += rank_weight * trace.times.communication_us;
    step.times.exposed_us += rank_weight * trace.times.exposed_us;
    const double weight = rank_weight / static_cast<double>(trace.step_count());
    for (const TracedUse& kernel : trace.kernels) {
      Tally& tally = tallies[key_of(trace, kernel)];
      tally.calls += weight;
      tally.total_us += weight * kernel.span.length_us;
      tally.exposed_us += weight * kernel.exposed_us;
      tally.times_us.push_back(kernel.span.length_us);
    }
  }
  for (const Meetings& group : groups) {
    for (size_t call = 0; group.has_every_rank && call < group.calls(); ++call)
      tallies[key_of(*group.ranks[0], *group.kernels[0][call])].shortest_us.push_back(
          group.shortest(call).span.length_us);
  }
  for (const auto& [key, tally] : tallies) {
    CallCost cost{.calls = tally.calls,
                  .total_us = tally.total_us,
                  .exposed_us = tally.exposed_us,
                  .time_us = median(tally.times_us)};
    std::tie(cost.op, cost.size_bytes, cost.dtype, cost.ranks) = key;
    if (!tally.shortest_us.empty()) cost.shortest_us = median(tally.shortest_us);
    cost.alone_us = time_alone(cost, alone);
    step.calls.push_back(std::move(cost));
  }
  std::ranges::stable_sort(step.calls, std::greater(),
                           [](const CallCost& cost) { return std::pair(cost.exposed_us, cost.total_us); });
  return step;
}

}  // namespace ringside
