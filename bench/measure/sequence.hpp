// A run of calls, cut into the steps that are timed as regions and replayed as graphs.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "bench/backends/backend.hpp"
#include "bench/runtime/progress.hpp"
#include "bench/workloads/workload.hpp"

namespace ringside {

// A case that is ready to run.
struct Stage {
  const Case& spec;
  Machine& machine;
  Device& device;
  Workload& workload;
  Operation& operation;

  [[nodiscard]] std::byte* slot(size_t index) const {
    return operation.slots() + index * workload.slot_bytes();
  }
};

// Which slot each call uses.
struct SlotPlan {
  std::vector<size_t> timed;    // one sample's calls
  std::vector<size_t> checked;  // the slots among those whose output is known afterwards
  std::vector<size_t> burst;
  size_t slots = 1;

  [[nodiscard]] size_t timed_slots() const { return *std::max_element(timed.begin(), timed.end()) + 1; }
};

// Throws Unsupported.
SlotPlan plan_slots(const Case& c, const Workload& workload, size_t cache_bytes);

// With one phase, all the calls are one step. With several, each phase of each call is one.
class Sequence {
 public:
  struct Step {
    size_t phase;
    size_t first_call;
    size_t calls;
    std::function<void()> graph;
    const char* part = "";  // the phase's name, where there are several
  };

  // Captures the graphs, if the case asks for them, with the algorithm that is selected now.
  Sequence(const Stage& stage, std::vector<size_t> slots);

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
    const auto fused = static_cast<size_t>(stage_.spec.fused);
    const size_t end = step.first_call + step.calls;
    for (size_t call = step.first_call; call < end; ++call) {
      if (fused > 1 && call % fused == 0) stage_.operation.begin_group();
      stage_.operation.enqueue(step.phase, slots_[call] * stage_.workload.slot_bytes());
      if (fused > 1 && ((call + 1) % fused == 0 || call + 1 == end)) stage_.operation.end_group();
      own_progress.count_call(step.part);
      after_call(call);
    }
  }

  // Every step, untimed, with the workload's own work between phases.
  void run(int round) const;

 private:
  const Stage& stage_;
  std::vector<size_t> slots_;
  std::vector<Step> steps_;
};

}  // namespace ringside
