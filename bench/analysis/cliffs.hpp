// Sizes at which bandwidth falls, where it should rise or stay level.
#pragma once

#include <span>
#include <vector>

#include "bench/model/shown_run.hpp"

namespace ringside {

// Among cases that differ only in size or tokens, each whose rate is at least a fifth below that of the next
// smaller one, by more than the two interquartile ranges explain.
std::vector<Cliff> find_cliffs(std::span<const CaseResult> cases);

}  // namespace ringside
