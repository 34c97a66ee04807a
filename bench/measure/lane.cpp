#include "bench/measure/lane.hpp"

#include <numeric>

namespace ringside {
namespace {

std::vector<size_t> first_slots(size_t count) {
  std::vector<size_t> slots(count);
  std::iota(slots.begin(), slots.end(), size_t{0});
  return slots;
}

}  // namespace

SlotPlan plan_slots(const Case& c, const Outline& outline, size_t cache_bytes) {
  constexpr size_t kLongestBurst = 4;
  constexpr size_t kBurstBytes = size_t{32} << 20;
  const size_t largest_spare_bytes = size_t{c.sampling.cache == Cache::Warm ? 200U : 8U} << 20;
  const size_t slot_bytes = std::max<size_t>(outline.slot_bytes, 1);
  const size_t calls = c.sampling.mode == Mode::Throughput ? c.sampling.batch : 1;

  // The cache cannot be emptied between calls that run back to back, so cold calls take turns over more
  // buffers than it holds.
  size_t turns = 1;
  if (c.sampling.cache == Cache::Cold && calls > 1) {
    if (!outline.many_slots) throw Unsupported("this operation has a cold cache only in latency mode");
    turns = std::min(calls, kernels::ceil_div(cache_bytes * 3 / 2, slot_bytes));
  }
  // NCCL may run a group's calls at the same time. They need a slot each where they write their input, or
  // where NCCL passes partial sums through a registered output.
  if (outline.destroys_input || c.tuning.registered || c.sampling.graph)
    turns = kernels::round_up(turns, static_cast<size_t>(c.tuning.fused));
  SlotPlan plan{.checked = first_slots(turns)};
  for (size_t call = 0; call < calls; ++call) plan.timed.push_back(call % turns);

  // A call that feeds on the output of the one before has no known result, so the last gets fresh input.
  // Where that would cost much memory, the burst is the only check.
  if (outline.destroys_input && calls > turns) {
    plan.checked.clear();
    if (slot_bytes <= largest_spare_bytes) {
      plan.timed.back() = turns;
      plan.checked = {turns};
    }
  }

  const size_t burst = std::clamp<size_t>(kBurstBytes / slot_bytes, 1, kLongestBurst);
  plan.burst = first_slots(outline.many_slots ? burst : 1);
  plan.slots = std::max(plan.timed_slots(), plan.burst.size());
  return plan;
}

Lane::Lane(Case c, const Team& team, Device& on_device, Backend& backend, World& world)
    : spec(std::move(c)),
      device(on_device),
      workload(make_workload(spec, team, device)),
      slots(plan_slots(spec, outline(), device.cache_bytes())),
      operation(backend.prepare(
          {spec, team, outline().work, device, world.max(slots.slots * outline().slot_bytes)})) {}

Sequence::Sequence(const Lane& lane, std::vector<size_t> slots, bool apart)
    : lane_(lane), slots_(std::move(slots)) {
  const Outline& outline = lane.outline();
  const size_t calls_per_step = outline.steps.size() == 1 && !apart ? slots_.size() : 1;
  for (size_t call = 0; call < slots_.size(); call += calls_per_step) {
    for (size_t index = 0; index < outline.steps.size(); ++index) {
      Step step{index, call, calls_per_step, {}, outline.phases.size() > 1 ? outline.steps[index].label : ""};
      if (lane.spec.sampling.graph) {
        const bool repeats = call > 0 && slots_[call] == slots_[0];
        step.graph =
            repeats ? steps_[index].graph : lane.device.gpu()->capture([&] { enqueue(step, [](size_t) {}); });
      }
      steps_.push_back(std::move(step));
    }
  }
}

void Sequence::run(int round, kernels::Mismatch* found) const {
  for (const Step& step : steps_) {
    std::byte* slot = lane_.slot(slots_[step.first_call]);
    lane_.workload->before_step(step.index, slot, round);
    enqueue(step, [](size_t) {});
    if (found != nullptr) lane_.workload->check_step(step.index, slot, round, found + step.index);
  }
}

}  // namespace ringside
