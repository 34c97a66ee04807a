#include "bench/ops/step_cost.hpp"

#include <algorithm>

#include "bench/ops/axes.hpp"
#include "bench/ops/backend_table.hpp"
#include "bench/ops/job_total.hpp"

namespace ringside {
namespace {

// The axes that a test holds for.
std::vector<std::string> axes_where(bool (*holds)(const Axis&)) {
  std::vector<std::string> names;
  for (const Axis& axis : axes()) {
    if (holds(axis)) names.emplace_back(axis.name);
  }
  return names;
}

// What a GEMM and a call must have in common to be of one step.
CaseKey setting_of(const CaseKey& job) {
  static const std::vector<std::string> of_backends =
      axes_where([](const Axis& axis) { return axis.role == Axis::Role::Tuning; });
  return job.without(of_backends).without({"op", "backend", "plugin", "timer"});
}

CaseKey call_of(const CaseResult& result) {
  static const std::vector<std::string> ways = axes_where([](const Axis& axis) { return axis.says_how(); });
  return CaseKey(result.id).without(ways);
}

bool is_compute(const CaseResult& result) {
  return field_text(result.params, "backend") == name_of(BackendKind::Local);
}

void add(const CaseResult& result, StepCost& cost) {
  std::string kind = field_text(result.params, "parallelism");
  StepCost::Share& share =
      is_compute(result) ? cost.compute : cost.communication[kind.empty() ? "other" : kind];
  const double calls = weight_of(result);
  share.calls += calls;
  if (result.status != CaseStatus::Ok || !result.time_us) {
    share.untimed_calls += calls;
    return;
  }
  cost.timed[call_of(result)] += calls;
  // Noise can put the time together below that of the GEMMs alone.
  share.alone_us += calls * (result.beside ? result.beside->alone_us : result.time_us->p50);
  share.exposed_us +=
      calls * (result.beside ? std::max(result.beside->exposed_us, 0.0) : result.time_us->p50);
}

// A pipeline's stages wait for each other's micro-batches, but not for the exchange of gradients.
void finish(StepCost& cost, const StepInfo& step) {
  constexpr double kRounding = 1e-13;  // the weights were added up in another order
  cost.key.parts.front().value = "step";
  const StepCost::Share all = cost.all_communication();
  const auto data = cost.communication.find(std::string(name_of(Parallelism::Data)));
  const double data_us = data == cost.communication.end() ? 0 : data->second.exposed_us;
  cost.bubble_us = step.bubble * (cost.compute.alone_us + all.exposed_us - data_us);
  const double not_run = step.calls - all.calls - cost.compute.calls;
  cost.lacking_calls =
      all.untimed_calls + cost.compute.untimed_calls + (not_run > kRounding * step.calls ? not_run : 0);
}

}  // namespace

StepCost::Share StepCost::all_communication() const {
  Share all;
  for (const auto& [kind, share] : communication) {
    all.calls += share.calls;
    all.untimed_calls += share.untimed_calls;
    all.alone_us += share.alone_us;
    all.exposed_us += share.exposed_us;
  }
  return all;
}

std::vector<StepCost> step_costs(const Report& report) {
  if (!report.run.step) return {};
  std::vector<StepCost> costs;
  const auto cost_of = [&](const CaseKey& job) -> StepCost& {
    const auto known = std::ranges::find(costs, job, &StepCost::key);
    return known != costs.end() ? *known : costs.emplace_back(StepCost{.key = job});
  };
  for (const CaseResult& result : report.cases) {
    if (weight_of(result) > 0 && !is_compute(result)) add(result, cost_of(job_key(result)));
  }
  const bool communicates = !costs.empty();
  for (const CaseResult& result : report.cases) {
    if (weight_of(result) <= 0 || !is_compute(result)) continue;
    const CaseKey job = job_key(result);
    if (!communicates) {
      add(result, cost_of(job));
      continue;
    }
    for (StepCost& cost : costs) {
      if (setting_of(cost.key) == setting_of(job)) add(result, cost);
    }
  }
  for (StepCost& cost : costs) finish(cost, *report.run.step);
  return costs;
}

}  // namespace ringside
