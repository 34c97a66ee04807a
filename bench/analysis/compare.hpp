// The regression gate, and the side-by-side comparison that shares its arithmetic.
#pragma once

#include "bench/model/comparison.hpp"
#include "bench/model/launches.hpp"

namespace ringside {

// Throws InputError where the two cannot be compared in the way asked for.
Comparison compare(const LaunchSet& baseline, const LaunchSet& candidate, const CompareOptions& options);

}  // namespace ringside
