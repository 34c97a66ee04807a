// A comparison, written for people and for CI systems.
#pragma once

#include <string>

#include "bench/model/comparison.hpp"

namespace ringside {

// "versions.nccl: 2.27.3 -> 2.28.3"
std::string difference_text(const Difference& difference);

// "1 slower", "5 same"
std::vector<std::string> comparison_counts(const Comparison& comparison);

// Sentences: what the gate has ruled out, or side by side the notes and the overall ratio.
std::vector<std::string> comparison_summary(const Comparison& comparison);

std::string comparison_to_table(const Comparison& comparison);
std::string comparison_to_markdown(const Comparison& comparison);
std::string comparison_to_junit(const Comparison& comparison);
std::string comparison_to_json(const Comparison& comparison);

}  // namespace ringside
