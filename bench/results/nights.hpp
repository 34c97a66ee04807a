// Reads runs as the nights of a history. Each function throws InputError.
#pragma once

#include <filesystem>

#include "bench/model/history.hpp"
#include "bench/results/named_runs.hpp"

namespace ringside {

inline constexpr size_t kMostNights = 5'000;  // the search takes time that grows as their square

// The nights in order of time, with notes on what was left out, and not yet judged. A run that does not say
// when it started follows the one before it in `runs`.
History read_nights(const std::vector<NamedRun>& runs);

// Empty where the folder has no such file.
std::vector<AcceptedLevel> read_accepted(const std::filesystem::path& folder);

}  // namespace ringside
