// GPUs, or hosts, that did the same work side by side. Each is judged against its peers and the expected
// figure.
#pragma once

#include "bench/analysis/expected/expected.hpp"
#include "bench/model/acceptance.hpp"
#include "bench/model/pairs.hpp"

namespace ringside {

// The cases in which each rank works alone, or each host by itself. Their lists must be loaded.
bool has_parts(const CaseResult& result);

// Each part's lowest rank, and its rate.
std::vector<AloneFigure> rates_of_parts(const CaseResult& result);

// The parts that are slow in any case, in turns: no two of a turn have a host or a GPU in common. Ranks that
// share a GPU slow each other, so they are all measured alone.
std::vector<std::vector<int>> parts_to_recheck(const Report& report, const ClusterFacts& facts,
                                               const Threshold& threshold);

// A part is as fast as the better of its rate among the others and its rate `alone`. Returns whether any
// case was judged.
bool judge_parts(const Report& report, std::span<const AloneFigure> alone, const ClusterFacts& facts,
                 const Threshold& threshold, Diagnosis& diagnosis);

}  // namespace ringside
