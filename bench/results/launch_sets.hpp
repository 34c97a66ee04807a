// Choosing among stored launches, so that none counts twice and passes for evidence. Each throws InputError.
#pragma once

#include "bench/model/outcome.hpp"

namespace ringside {

// Keeps the cases that have one of the values in "AXIS=VALUES", and throws where none has.
void keep_only(LaunchSet& set, const std::string& filter);

// The launches of all the paths, with their lists of groups.
LaunchSet read_each_once(const std::vector<std::string>& paths);

void require_separate_launches(const LaunchSet& baseline, const LaunchSet& candidate);

}  // namespace ringside
