#include "bench/measure/sequence.hpp"

#include <algorithm>
#include <numeric>

namespace ringside {
namespace {

std::vector<size_t> first_slots(size_t count) {
  std::vector<size_t> slots(count);
  std::iota(slots.begin(), slots.end(), size_t{0});
  return slots;
}

}  // namespace

SlotPlan plan_slots(const Case& c, const Workload& workload, size_t cache_bytes) {
  constexpr size_t kLongestBurst = 4;
  constexpr size_t kBurstBytes = size_t{32} << 20;
  const size_t largest_spare_bytes = size_t{c.cache == Cache::Warm ? 200U : 8U} << 20;
  const size_t calls = c.mode == Mode::Throughput ? c.batch : 1;

  // The cache cannot be emptied between calls that run back to back, so cold calls take turns over more
  // buffers than it holds.
  size_t turns = 1;
  if (c.cache == Cache::Cold && calls > 1) {
    if (!workload.takes_many_slots())
      throw Unsupported("an expert exchange has a cold cache only in latency mode");
    turns = std::min(calls, kernels::ceil_div(cache_bytes * 3 / 2, workload.slot_bytes()));
  }
  // NCCL may run a group's calls at the same time. They need a slot each where they write their input, or
  // where NCCL passes partial sums through a registered output.
  if (workload.destroys_input() || c.registered || c.graph)
    turns = kernels::round_up(turns, static_cast<size_t>(c.fused));
  SlotPlan plan{.checked = first_slots(turns)};
  for (size_t call = 0; call < calls; ++call) plan.timed.push_back(call % turns);

  // A call that feeds on the output of the one before has no known result, so the last gets fresh input.
  // Where that would cost much memory, the burst is the only check.
  if (workload.destroys_input() && calls > turns) {
    plan.checked.clear();
    if (workload.slot_bytes() <= largest_spare_bytes) plan.checked = {plan.timed.back() = turns};
  }

  const size_t burst = std::clamp<size_t>(kBurstBytes / workload.slot_bytes(), 1, kLongestBurst);
  plan.burst = first_slots(workload.takes_many_slots() ? burst : 1);
  plan.slots = std::max(plan.timed_slots(), plan.burst.size());
  return plan;
}

Sequence::Sequence(const Stage& stage, std::vector<size_t> slots) : stage_(stage), slots_(std::move(slots)) {
  const size_t phases = stage.workload.phases().size();
  const size_t calls_per_step = phases == 1 ? slots_.size() : 1;
  for (size_t call = 0; call < slots_.size(); call += calls_per_step) {
    for (size_t phase = 0; phase < phases; ++phase) {
      Step step{phase, call, calls_per_step, {}, phases > 1 ? stage.workload.phases()[phase] : ""};
      if (stage.spec.graph) {
        const bool repeats = call > 0 && slots_[call] == slots_[0];
        step.graph = repeats ? steps_[phase].graph
                             : stage.machine.gpu()->capture([&] { enqueue(step, [](size_t) {}); });
      }
      steps_.push_back(std::move(step));
    }
  }
}

void Sequence::run(int round) const {
  for (const Step& step : steps_) {
    if (step.phase > 0) stage_.workload.between_phases(stage_.slot(slots_[step.first_call]), round);
    enqueue(step, [](size_t) {});
  }
}

}  // namespace ringside
