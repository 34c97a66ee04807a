// traced_job.hpp declares the function.
#include <fmt/core.h>

#include <algorithm>

#include "bench/analysis/cluster/verdict.hpp"
#include "bench/analysis/traces/call_costs.hpp"
#include "bench/analysis/traces/late_ranks.hpp"
#include "bench/analysis/traces/traced_job.hpp"

namespace ringside {
namespace {

constexpr double kSlowInJob = 1.5;     // times as long as the call should take
constexpr double kMuchWaiting = 0.15;  // of a step; a balanced job's jitter seldom costs that much

std::string ms_text(double time_us) { return rate_text(time_us / 1000) + " ms"; }
Endpoint end_of(const Trace& trace) { return {.host = trace.host, .rank = trace.rank}; }

class TraceJudge {
 public:
  TraceJudge(const std::vector<Trace>& traces, const std::vector<CaseResult>& alone,
             const Threshold& threshold)
      : traces_(traces) {
    if (have_same_steps()) {
      groups_ = find_meetings(traces, diagnosis_.not_judged);
    } else {
      diagnosis_.not_judged.emplace_back(
          "the traces are of different steps, so their ranks cannot be compared");
    }
    step_ = step_of(traces, groups_, alone);
    least_us_ = threshold.steady_share * step_.times.step_us;
    for (const CallCost& call : step_.calls) costs_[key_of(call)] = &call;
  }

  Diagnosis judge() {
    judge_late_ranks(judge_network());
    judge_waiting();
    note_ranks_left_out();
    note_time_left_out();
    note_what_traces_lack();
    diagnosis_.step = step_;
    std::set<std::string> hosts;
    for (const Trace& trace : traces_) hosts.insert(trace.host);
    conclude(diagnosis_, hosts.contains("") ? 0 : hosts.size());
    return diagnosis_;
  }

 private:
  struct Loss {
    double total_us = 0;  // in a step
    double largest_us = 0;
    std::string example;
  };

  [[nodiscard]] bool have_same_steps() const {
    const auto numbers_of = [](const Trace& trace) {
      return std::pair(trace.steps.size(), trace.steps.empty() ? 0 : trace.steps.begin()->first);
    };
    return std::ranges::all_of(
        traces_, [&](const Trace& trace) { return numbers_of(trace) == numbers_of(traces_[0]); });
  }

  void doubt(std::string sentence) {
    diagnosis_.not_judged.push_back(std::move(sentence));
    cast_doubt(diagnosis_);
  }

  // The rank that comes last waits for nobody, so what it loses is lost on the way. A call should take its
  // time alone, or else its usual time in the job. Compute beside it slows it too, so only the exposed part
  // counts.
  [[nodiscard]] Loss loss_in(const Meetings& group) const {
    Loss loss;
    for (size_t call = 0; group.has_every_rank && call < group.calls(); ++call) {
      const TracedUse& first = *group.kernels[0][call];
      const CallCost& cost = *costs_.at(key_of(*group.ranks[0], first));
      const TracedUse& last = group.shortest(call);
      const double due_us = cost.alone_us.value_or(cost.shortest_us.value_or(0));
      if (!cost.size_bytes || group.ranks[0]->calls[first.call].is_uneven ||
          last.span.length_us <= kSlowInJob * due_us)
        continue;
      const double lost_us = (last.span.length_us - due_us) * last.exposed_us / last.span.length_us;
      loss.total_us += lost_us / static_cast<double>(group.steps());
      if (lost_us <= loss.largest_us) continue;
      loss.largest_us = lost_us;
      loss.example = fmt::format("{} of {} took {} us even on the rank that came last, against {} us {}",
                                 cost.op, format_size(*cost.size_bytes), rate_text(last.span.length_us),
                                 rate_text(due_us), cost.alone_us ? "alone" : "as a rule");
    }
    return loss;
  }

  // Returns what each rank loses to slow calls.
  TimeByRank judge_network() {
    TimeByRank held_us;
    std::multimap<double, std::string, std::greater<>> slow;
    for (const Meetings& group : groups_) {
      const Loss loss = loss_in(group);
      for (const Trace* trace : group.ranks) held_us[trace] += loss.total_us;
      if (loss.total_us <= least_us_) continue;
      std::vector<std::string> ranks;
      for (const Trace* trace : group.ranks) ranks.push_back(end_of(*trace).label());
      slow.emplace(loss.total_us, fmt::format("{} ({}) loses {} a step to slow calls: {}", group.name,
                                              some_of(ranks, 4), ms_text(loss.total_us), loss.example));
    }
    std::vector<std::string> evidence;
    for (const auto& entry : slow) evidence.push_back(entry.second);
    if (!evidence.empty())
      diagnosis_.suspects.push_back(cluster_suspect("the network in the job", std::move(evidence)));
    return held_us;
  }

  void judge_late_ranks(const TimeByRank& held_us) {
    std::vector<std::string> doubtful;
    for (const auto& [trace, late_us, is_sure] : find_late_ranks(groups_, held_us)) {
      if (late_us <= least_us_) continue;
      const double share = late_us / step_.times.step_us;
      if (is_sure) {
        const std::string evidence =
            fmt::format("the others wait for it for {} a step, which is {:.0f}% of the step",
                        ms_text(late_us), 100 * share);
        diagnosis_.suspects.push_back({SuspectKind::LateRank, {end_of(*trace)}, "", share, {evidence}});
      } else {
        doubtful.push_back(fmt::format("{} by {}", end_of(*trace).label(), ms_text(late_us)));
      }
    }
    if (!doubtful.empty())
      doubt("it may be chance over so few steps, or a pipeline, that these come late: " +
            some_of(doubtful, 3));
  }

  // Most of the ranks may be late, or a different one in each step.
  void judge_waiting() {
    const TimeByRank times = waiting_times(groups_);
    const auto most = std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
    if (!diagnosis_.suspects.empty() || most == times.end() || most->second <= least_us_) return;
    std::string sentence = fmt::format(
        "{} waits for others for {} a step, {:.0f}% of it, and no few ranks are surely the cause",
        end_of(*most->first).label(), ms_text(most->second), 100 * most->second / step_.times.step_us);
    if (most->second > kMuchWaiting * step_.times.step_us) return doubt(std::move(sentence));
    diagnosis_.notes.push_back(std::move(sentence));
  }

  void note_ranks_left_out() {
    std::set<const Trace*> compared;
    for (const Meetings& group : groups_) compared.insert(group.ranks.begin(), group.ranks.end());
    if (const size_t left = step_.ranks - compared.size(); left > 0)
      doubt(
          fmt::format("{} of the {} ranks could be late unseen: that takes a trace of each, with calls that "
                      "match the others'",
                      left, step_.ranks));
  }

  // One small call that matches says nothing of the calls in which the ranks wait.
  void note_time_left_out() {
    if (groups_.empty()) return;
    TimeByRank left_us;
    for (const Trace& trace : traces_) {
      for (const TracedUse& kernel : trace.kernels) left_us[&trace] += kernel.exposed_us;
    }
    for (const Meetings& group : groups_) {
      for (size_t rank = 0; rank < group.ranks.size(); ++rank) {
        for (const TracedUse* kernel : group.kernels[rank]) left_us[group.ranks[rank]] -= kernel->exposed_us;
      }
    }
    const auto& [trace, most_us] =
        *std::ranges::max_element(left_us, {}, [](const auto& entry) { return entry.second; });
    if (const double each_us = most_us / static_cast<double>(trace->step_count()); each_us > least_us_) {
      doubt(fmt::format(
          "{} has {} a step exposed in sends and other calls that could not be set beside another rank's",
          end_of(*trace).label(), ms_text(each_us)));
    }
  }

  void note_what_traces_lack() {
    std::vector<std::string>& gaps = diagnosis_.not_judged;
    if (const auto left = std::ranges::count_if(
            step_.calls, [](const CallCost& call) { return !call.alone_us || !call.shortest_us; });
        left > 0) {
      gaps.push_back(
          fmt::format("an evenly slow network would not show in {} of the {} distinct calls; that takes all "
                      "their ranks' traces, and a run of their replay on nccl",
                      left, step_.calls.size()));
    }
    if (std::ranges::count(step_.calls, 0, &CallCost::ranks) > 0)
      gaps.emplace_back(
          "some kernels lack their sizes, types and groups, as in older releases of PyTorch, CUDA graphs and "
          "batches of sends");
    if (std::ranges::any_of(traces_, &Trace::has_other_gpus))
      gaps.emplace_back("a process drives several GPUs, and only its busiest is counted");
    if (step_.steps == 0)
      diagnosis_.notes.emplace_back("the traces mark no ProfilerStep, so each counts as one step");
  }

  const std::vector<Trace>& traces_;
  Diagnosis diagnosis_;
  std::vector<Meetings> groups_;
  JobStep step_;
  std::map<CallKey, const CallCost*> costs_;
  double least_us_ = 0;  // that matters in a step
};

}  // namespace

Diagnosis diagnose_traces(const std::vector<Trace>& traces, const std::vector<CaseResult>& alone,
                          const Threshold& threshold) {
  if (std::ranges::all_of(traces, [](const Trace& trace) { return trace.kernels.empty(); })) {
    throw InputError("there is no kernel of NCCL's in {}; record the job with ProfilerActivity.CUDA",
                     traces.size() == 1 ? traces[0].path : "these traces");
  }
  return TraceJudge(traces, alone, threshold).judge();
}

}  // namespace ringside
