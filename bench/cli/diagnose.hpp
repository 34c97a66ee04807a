// The parts of `diagnose` that `links` and `report` share.
#pragma once

#include <filesystem>
#include <optional>

#include "bench/model/shown_run.hpp"

namespace ringside {

inline constexpr const char* kThresholdHelp = "the least loss of rate that counts as slow [10%]";

// Throws InputError.
double parse_slow_share(const std::optional<std::string>& threshold);

// Adds the diagnosis and the heat maps, where `path` is a run of `links`.
void add_links_of(const std::filesystem::path& path, ShownRun& run);

}  // namespace ringside
