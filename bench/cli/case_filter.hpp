// Choosing among stored results by their axes.
#pragma once

#include "bench/model/launches.hpp"

namespace ringside {

// Keeps the cases that have one of the values in "AXIS=VALUES". Throws InputError, also where none has.
void keep_only(LaunchSet& set, const std::string& filter);

}  // namespace ringside
