// Brings the ranks' first samples onto one axis of time, for a trace.
#pragma once

#include "bench/measure/samples.hpp"
#include "bench/model/timeline.hpp"

namespace ringside {

// Collective. The result is empty on all ranks but 0.
Timeline gather_timeline(World& world, const RankSamples& own, std::span<const char* const> phases);

}  // namespace ringside
