// From every rank's samples to a case's figures.
#pragma once

#include "bench/backends/link_loads.hpp"
#include "bench/measure/samples.hpp"
#include "bench/model/result.hpp"
#include "bench/ops/workload.hpp"
#include "bench/runtime/clock_offset.hpp"
#include "bench/runtime/world.hpp"

namespace ringside {

// What a rank has to tell of its part in a case.
struct RankReport {
  int team = 0;  // its lowest rank
  int host = 0;
  Volume volume;
  std::optional<RankLoad> load;  // where the backend knows what it sends
  ClockOffset clock;
  RankSamples taken;
};

// Collective. By rank, and empty on all ranks but 0.
std::vector<RankReport> gather_reports(World& world, const RankReport& own);

// Fills in the times, rates, bytes and kernels. A sample that is spoiled on any rank is left out on all, and
// at least one must remain.
void add_figures(CaseResult& result, const Case& c, const std::vector<RankReport>& reports,
                 const SampleForm& form);

// Collective. Each listed step's times, on rank 0. `agreed_us` is each sample's longest time over the ranks.
std::vector<StepResult> step_results(World& world, const Outline& outline, const RankSamples& own,
                                     const std::vector<double>& agreed_us);

// Collective. The ranks' first samples on one axis of time, for a trace. It is empty on all ranks but 0.
Timeline gather_timeline(World& world, const RankSamples& own, const SampleForm& form);

}  // namespace ringside
