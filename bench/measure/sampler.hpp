// Takes timed samples of any case, with the ranks aligned. A sample is the steps of every lane, and the lanes
// start together. Every member is collective.
#pragma once

#include "bench/measure/lane.hpp"
#include "bench/measure/samples.hpp"

namespace ringside {

// The timer whose times a case reports, and whether CUPTI runs for it, if only to list kernels.
TimerKind reported_timer(const Case& c);
bool uses_cupti(const Case& c);

class Sampler {
 public:
  // Runs the selected algorithm once untimed, since a first call may load code or connect ranks. The first
  // lane's case says how to sample. Throws Unsupported.
  Sampler(std::span<const Lane> lanes, World& world, TimerKind timer);

  [[nodiscard]] const SampleForm& form() const { return form_; }

  void warm_up(int calls);

  // Writes round 0's inputs and poisons the outputs.
  void fill();

  void take(int samples, RankSamples& into);

 private:
  struct Step {
    const Sequence* sequence;
    const Sequence::Step* own;
    size_t phase;  // among those of all the lanes
    bool ends_call = false;
  };

  void lay_out_steps();
  void take_one();
  void time_steps(std::span<const Step> steps);
  void synchronize();

  std::span<const Lane> lanes_;
  const Sampling& how_;
  World& world_;
  std::unique_ptr<timers::Timer> timer_;
  size_t calls_ahead_;
  std::vector<Sequence> sequences_;
  std::vector<Step> steps_;  // in the order in which they are queued
  SampleForm form_;
};

}  // namespace ringside
