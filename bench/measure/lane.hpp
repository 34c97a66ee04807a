// A workload and the operation that carries it out, on one stream. Most cases have one lane.
#pragma once

#include <algorithm>

#include "bench/backends/backend.hpp"
#include "bench/runtime/progress.hpp"

namespace ringside {

// Which slot each call uses.
struct SlotPlan {
  std::vector<size_t> timed;    // one sample's calls
  std::vector<size_t> checked;  // the slots among those whose output is known afterwards
  std::vector<size_t> burst;
  size_t slots = 1;

  [[nodiscard]] size_t timed_slots() const { return *std::ranges::max_element(timed) + 1; }
};

// Throws Unsupported.
SlotPlan plan_slots(const Case& c, const Outline& outline, size_t cache_bytes);

struct Lane {
  // Collective. Throws Unsupported.
  Lane(Case c, const Team& team, Device& on_device, Backend& backend, World& world);

  [[nodiscard]] const Outline& outline() const { return workload->outline(); }
  [[nodiscard]] std::byte* slot(size_t index) const {
    return operation->slots() + index * outline().slot_bytes;
  }

  Case spec;
  Device& device;
  std::unique_ptr<Workload> workload;
  SlotPlan slots;
  std::unique_ptr<Operation> operation;  // after the workload, whose work it refers to
};

// A run of calls on one lane, cut into the steps that are timed as regions and replayed as graphs.
class Sequence {
 public:
  struct Step {
    size_t index;  // among the outline's steps
    size_t first_call;
    size_t calls;
    std::function<void()> graph;
    const char* part = "";  // the phase's name, where there are several
  };

  // A call that has one step needs no region of its own, so all such calls are one step, unless `apart`. This
  // captures the graphs, if the case asks for them, with the algorithm that is selected now.
  Sequence(const Lane& lane, std::vector<size_t> slots, bool apart = false);

  [[nodiscard]] const Lane& lane() const { return lane_; }
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] size_t calls() const { return slots_.size(); }

  // `after_call` is told of each call that has been queued.
  template <class AfterCall>
  void enqueue(const Step& step, AfterCall after_call) const {
    own_progress.count_call(step.part);
    if (step.graph) {
      step.graph();
      return after_call(step.first_call);
    }
    const auto fused = static_cast<size_t>(lane_.spec.tuning.fused);
    const size_t end = step.first_call + step.calls;
    for (size_t call = step.first_call; call < end; ++call) {
      if (fused > 1 && call % fused == 0) lane_.operation->begin_group();
      lane_.operation->enqueue(step.index, slots_[call] * lane_.outline().slot_bytes);
      if (fused > 1 && ((call + 1) % fused == 0 || call + 1 == end)) lane_.operation->end_group();
      own_progress.count_call(step.part);
      after_call(call);
    }
  }

  // Every step, untimed, with the workload's own work before each. Where `found` is given, it has a place for
  // each of the outline's steps, and each is checked as it ends.
  void run(int round, kernels::Mismatch* found = nullptr) const;

 private:
  const Lane& lane_;
  std::vector<size_t> slots_;
  std::vector<Step> steps_;
};

}  // namespace ringside
