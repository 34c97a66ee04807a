// A comparison, written for people and for CI systems.
#pragma once

#include <string>

#include "bench/model/comparison.hpp"

namespace ringside {

std::string comparison_to_table(const Comparison& comparison);
std::string comparison_to_markdown(const Comparison& comparison);
std::string comparison_to_junit(const Comparison& comparison);
std::string comparison_to_json(const Comparison& comparison);

}  // namespace ringside
