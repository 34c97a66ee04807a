// Sets measured figures against the expected ones.
#pragma once

#include "bench/analysis/expected/expected.hpp"
#include "bench/model/pairs.hpp"

namespace ringside {

// Adds a figure that leads, and where it falls short a suspect of that title, or a doubt where that is
// excused. Returns whether it was judged.
bool judge_figure(Figure figure, const Expected& expected, const std::string& title, Diagnosis& diagnosis);

// For the cases that ranks run together. Those that differ only in size are judged as one, by the largest
// sizes that fill the link. Returns whether any was judged.
bool judge_collectives(const Report& report, const ClusterFacts& facts, Diagnosis& diagnosis);

// Says how many cases have neither a model nor a limit of their config's.
void note_unchecked_cases(const Report& report, const ClusterFacts& facts, Diagnosis& diagnosis);

// A run on other GPUs than the spec's has a suspect.
void check_gpu_model(const RunInfo& run, const Criteria& criteria, Diagnosis& diagnosis);

// Lists as not judged the hosts and GPUs that had no rank.
void note_unused_parts(const ClusterFacts& facts, const Spec& spec, Diagnosis& diagnosis);

// "all_reduce 1 GiB group=host"
std::string describe_case(const CaseResult& result);

}  // namespace ringside
