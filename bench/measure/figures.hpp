// From every rank's samples to a case's figures.
#pragma once

#include "bench/measure/samples.hpp"
#include "bench/model/result.hpp"
#include "bench/runtime/clock_offset.hpp"

namespace ringside {

// What a rank knows of its part in a case, other than times.
struct RankFacts {
  int team = 0;  // its lowest rank
  int host = 0;
  Volume volume;
  int64_t link_bytes = 0;  // the team's
  ClockOffset clock;
};

struct Gathered {
  std::vector<RankFacts> facts;  // each by rank
  std::vector<RankSamples> ranks;
};

// Collective. The result is empty on all ranks but 0.
Gathered gather_samples(World& world, const RankFacts& facts, const RankSamples& own);

// Fills in the times, rates, bytes and kernels. A sample that is spoiled on any rank is left out on all, and
// at least one must remain.
void add_figures(CaseResult& result, const Gathered& gathered, std::span<const char* const> phases,
                 size_t calls_per_sample);

}  // namespace ringside
