// traced_job.hpp declares the function.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/analysis/cluster/verdict.hpp"
#include "bench/analysis/statistics.hpp"
#include "bench/analysis/traces/meetings.hpp"
#include "bench/analysis/traces/traced_job.hpp"
#include "bench/ops/collective/collective.hpp"

namespace ringside {
namespace {

constexpr double kSlowInJob = 1.5;  // times as long as alone

struct Tally {
  CallCost cost;
  std::vector<double> times_us;
  std::vector<double> shortest_us;
};

class CallCosts {
 public:
  Tally& of(const Trace& trace, const TracedUse& kernel) {
    const TracedCall& traced = trace.calls[kernel.call];
    CallCost cost{.op = traced.name, .ranks = traced.group ? trace.groups[*traced.group].size : 0};
    if (const std::optional<LoggedCall>& call = traced.call) {
      const int64_t parts = counts_per_rank(call->op) ? cost.ranks : 1;
      cost.size_bytes = call->count * parts * static_cast<int64_t>(size_of(call->dtype));
      cost.dtype = name_of(call->dtype);
    }
    return tallies_.try_emplace({cost.op, cost.size_bytes, cost.dtype, cost.ranks}, Tally{cost})
        .first->second;
  }

  std::vector<CallCost> finish() {
    std::vector<CallCost> costs;
    for (auto& [key, tally] : tallies_) {
      tally.cost.time_us = median(tally.times_us);
      if (!tally.shortest_us.empty()) tally.cost.shortest_us = median(tally.shortest_us);
      costs.push_back(std::move(tally.cost));
    }
    std::ranges::stable_sort(costs, std::greater(),
                             [](const CallCost& cost) { return std::pair(cost.exposed_us, cost.total_us); });
    return costs;
  }

 private:
  std::map<std::tuple<std::string, std::optional<int64_t>, std::string, int>, Tally> tallies_;
};

JobStep step_of(const std::vector<Trace>& traces, const std::vector<Meetings>& groups) {
  JobStep step{traces[0].world_size, static_cast<int>(traces.size()), traces[0].steps.size()};
  const double rank_weight = 1 / static_cast<double>(traces.size());
  CallCosts costs;
  for (const Trace& trace : traces) {
    step.times.step_us += rank_weight * trace.times.step_us;
    step.times.communication_us += rank_weight * trace.times.communication_us;
    step.times.exposed_us += rank_weight * trace.times.exposed_us;
    const double weight = rank_weight / static_cast<double>(trace.step_count());
    for (const TracedUse& kernel : trace.kernels) {
      Tally& tally = costs.of(trace, kernel);
      tally.cost.calls += weight;
      tally.cost.total_us += weight * kernel.span.length_us;
      tally.cost.exposed_us += weight * kernel.exposed_us;
      tally.times_us.push_back(kernel.span.length_us);
    }
  }
  for (const Meetings& group : groups) {
    for (size_t i = 0; group.has_every_rank && i < group.kernels[0].size(); ++i) {
      float shortest_us = INFINITY;
      for (const auto& kernels : group.kernels)
        shortest_us = std::min(shortest_us, kernels[i]->span.length_us);
      costs.of(*group.ranks[0], *group.kernels[0][i]).shortest_us.push_back(shortest_us);
    }
  }
  step.calls = costs.finish();
  return step;
}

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

// The rank that comes last waits for nobody, so what it loses against the replay is lost on the way. Compute
// beside a call slows it too, so only the exposed part of that loss counts.
void compare_with_replay(JobStep& step, const std::vector<CaseResult>& alone, double least_us,
                         Diagnosis& diagnosis) {
  double lost_us = 0;
  size_t compared = 0;
  std::multimap<double, std::string, std::greater<>> slow;
  for (CallCost& call : step.calls) {
    call.alone_us = time_alone(call, alone);
    if (!call.alone_us || !call.shortest_us) continue;
    ++compared;
    if (*call.shortest_us <= kSlowInJob * *call.alone_us || call.total_us <= 0) continue;
    const double own_us = call.calls * (*call.shortest_us - *call.alone_us) * call.exposed_us / call.total_us;
    lost_us += own_us;
    slow.emplace(own_us, fmt::format("{} of {} takes {} us even on the rank that comes last, and {} us alone",
                                     call.op, format_size(call.size_bytes.value_or(0)),
                                     rate_text(*call.shortest_us), rate_text(*call.alone_us)));
  }
  if (compared < step.calls.size()) {
    diagnosis.not_judged.push_back(
        fmt::format("a slow network would not show in {} of the {} distinct calls; that takes all their "
                    "ranks' traces, and a run of their replay on nccl",
                    step.calls.size() - compared, step.calls.size()));
  }
  if (lost_us <= least_us) return;
  std::vector<std::string> evidence{
      fmt::format("calls lose {} ms a step to something other than waiting: other traffic, other hosts or "
                  "other settings than the replay had",
                  rate_text(lost_us / 1000))};
  for (const auto& entry : slow) evidence.push_back(entry.second);
  diagnosis.suspects.push_back(cluster_suspect("the network in the job", std::move(evidence)));
}

void judge_late_ranks(const std::vector<Meetings>& groups, double step_us, double least_us,
                      Diagnosis& diagnosis) {
  std::vector<std::string> doubtful;
  for (const auto& [trace, late_us, is_sure] : find_late_ranks(groups)) {
    if (late_us <= least_us) continue;
    const Endpoint end{.host = trace->host, .rank = trace->rank};
    if (!is_sure) {
      doubtful.push_back(fmt::format("{} by {} ms", end.label(), rate_text(late_us / 1000)));
      continue;
    }
    diagnosis.suspects.push_back(
        {SuspectKind::LateRank,
         {end},
         "",
         late_us / step_us,
         {fmt::format("the others wait for it for {} ms a step, which is {:.0f}% of the step",
                      rate_text(late_us / 1000), 100 * late_us / step_us)}});
  }
  if (doubtful.empty()) return;
  diagnosis.not_judged.push_back("the steps are too few to tell from chance that these come late: " +
                                 some_of(doubtful, 3));
  cast_doubt(diagnosis);
}

bool have_same_steps(const std::vector<Trace>& traces) {
  const auto numbers_of = [](const Trace& trace) {
    return std::pair(trace.steps.size(), trace.steps.empty() ? 0 : trace.steps.begin()->first);
  };
  return std::ranges::all_of(traces,
                             [&](const Trace& trace) { return numbers_of(trace) == numbers_of(traces[0]); });
}

void note_coverage(const std::vector<Trace>& traces, const std::vector<Meetings>& groups, const JobStep& step,
                   Diagnosis& diagnosis) {
  std::set<const Trace*> compared;
  for (const Meetings& group : groups) compared.insert(group.ranks.begin(), group.ranks.end());
  if (const size_t left = step.ranks - compared.size(); left > 0) {
    diagnosis.not_judged.push_back(
        fmt::format("{} of the {} ranks could be late unseen: that takes a trace of each, with calls that "
                    "match the others'",
                    left, step.ranks));
    cast_doubt(diagnosis);
  }
  if (std::ranges::any_of(step.calls, [](const CallCost& call) { return call.ranks == 0; }))
    diagnosis.not_judged.emplace_back(
        "some kernels lack their sizes, types and groups, as in older releases of PyTorch, CUDA graphs and "
        "batches of sends");
  if (std::ranges::any_of(traces, &Trace::has_other_gpus))
    diagnosis.not_judged.emplace_back("a process drives several GPUs, and only its busiest is counted");
  if (step.steps == 0)
    diagnosis.notes.emplace_back("the traces mark no ProfilerStep, so each counts as one step");
}

}  // namespace

Diagnosis diagnose_traces(const std::vector<Trace>& traces, const std::vector<CaseResult>& alone,
                          const Threshold& threshold) {
  if (std::ranges::all_of(traces, [](const Trace& trace) { return trace.kernels.empty(); })) {
    throw InputError("there is no kernel of NCCL's in {}; record the job with ProfilerActivity.CUDA",
                     traces.size() == 1 ? traces[0].path : "these traces");
  }
  Diagnosis diagnosis;
  std::vector<Meetings> groups;
  if (have_same_steps(traces)) {
    groups = find_meetings(traces, diagnosis.not_judged);
  } else {
    diagnosis.not_judged.emplace_back("the traces are of different steps, so their ranks cannot be compared");
  }
  JobStep step = step_of(traces, groups);
  const double least_us = threshold.steady_share * step.times.step_us;
  judge_late_ranks(groups, step.times.step_us, least_us, diagnosis);
  compare_with_replay(step, alone, least_us, diagnosis);
  note_coverage(traces, groups, step, diagnosis);
  diagnosis.step = std::move(step);
  std::set<std::string> hosts;
  for (const Trace& trace : traces) hosts.insert(trace.host);
  conclude(diagnosis, hosts.contains("") ? 0 : hosts.size());
  return diagnosis;
}

}  // namespace ringside
