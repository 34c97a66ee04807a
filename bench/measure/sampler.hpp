// Takes timed samples of a case, with the ranks aligned. Every member is collective.
#pragma once

#include "bench/measure/samples.hpp"
#include "bench/measure/sequence.hpp"

namespace ringside {

// The timer whose times a case reports, and whether CUPTI runs for it, if only to list kernels.
TimerKind reported_timer(const Case& c);
bool uses_cupti(const Case& c);

std::unique_ptr<timers::Timer> make_timer(const Case& c, Machine& machine, TimerKind kind);

class Sampler {
 public:
  // Runs the selected algorithm once untimed, since a first call may load code or connect ranks.
  Sampler(const Stage& stage, const SlotPlan& slots, TimerKind timer);

  void warm_up(int calls);

  // Writes round 0's inputs and poisons the outputs.
  void fill();

  void take(int samples, RankSamples& into);

 private:
  void take_one();
  void time_steps(std::span<const Sequence::Step> steps);

  const Stage& stage_;
  const SlotPlan& slots_;
  std::optional<Sequence> sequence_;
  std::unique_ptr<timers::Timer> timer_;
  SampleForm form_;
  size_t calls_ahead_;
};

}  // namespace ringside
