// From the paths that a user gives to the runs that they stand for. Each function throws InputError.
#pragma once

#include <filesystem>

#include "bench/model/outcome.hpp"

namespace ringside {

// A report, a run's folder or a folder of launches.
struct NamedRun {
  std::string name;
  std::filesystem::path path;
};

// The last part of the path, or of a report's folder.
std::string name_of_run(const std::filesystem::path& path);

// False for a folder that has no report, and no launch with one.
bool has_results(const std::filesystem::path& path);

// Each subfolder, in the order of their names. A link that leads to one of the others is left out.
std::vector<NamedRun> named_subfolders(const std::filesystem::path& folder);

// Numbered subfolders are launches of one run. Named ones, such as nights or two sides, are runs of their
// own. So is a run of `links`, wherever it lies. Runs whose last names are alike get more of their paths.
std::vector<NamedRun> find_runs(const std::vector<std::string>& paths);

// The run or its launches, known by its name in place of their paths.
LaunchSet read_named(const NamedRun& run);

}  // namespace ringside
