// A folder of launches: one run in each of its subfolders.
#pragma once

#include <filesystem>

#include "bench/model/outcome.hpp"

namespace ringside {

// The subfolders that hold a run or whose name is a launch's number, in order. Empty where `folder` is none.
std::vector<std::filesystem::path> launch_folders(const std::filesystem::path& folder);

inline constexpr int64_t kMostLaunches = 9999;  // a launch's number has up to 4 digits

bool is_launch_number(const std::filesystem::path& folder);

// These two leave a large job's lists of ranks and groups to `load_rank_lists`.

// Reads a folder that is meant to hold a run. One with no report is a launch that died. Throws InputError.
Launch read_launch(const std::filesystem::path& folder);

// Reads a report, a run's folder or a folder of launches. Throws InputError.
LaunchSet read_launches(const std::filesystem::path& path);

}  // namespace ringside
