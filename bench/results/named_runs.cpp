#include "bench/results/named_runs.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "bench/formats/launch_folder.hpp"
#include "bench/formats/run_folder.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> runs_under(const fs::path& path) {
  std::vector<fs::path> runs = launch_folders(path);
  if (holds_run(path) || std::ranges::any_of(runs, is_launch_number) || !fs::is_directory(path)) {
    std::erase_if(runs, [](const fs::path& run) { return !fs::exists(run / kLinksFile); });
    runs.insert(runs.begin(), path);
    return runs;
  }
  runs.clear();
  for (const NamedRun& inner : named_subfolders(path)) {
    if (holds_run(inner.path) || !launch_folders(inner.path).empty()) runs.push_back(inner.path);
  }
  return runs.empty() ? std::vector{path} : runs;
}

// Of a run that is named by its report, its folder.
fs::path place_of(const fs::path& path) {
  const fs::path whole = fs::weakly_canonical(fs::absolute(path));
  return is_run_file(whole) ? whole.parent_path() : whole;
}

}  // namespace

std::string name_of_run(const fs::path& path) { return place_of(path).filename().string(); }

bool has_results(const fs::path& path) {
  std::error_code unreadable;
  return !fs::is_directory(path, unreadable) || holds_run(path) ||
         std::ranges::any_of(launch_folders(path), holds_run);
}

LaunchSet read_named(const NamedRun& run) {
  LaunchSet set = read_launches(run.path);
  for (Launch& launch : set.launches)
    launch.path = launch.path == set.path ? run.name : (run.name / fs::path(launch.path).filename()).string();
  set.path = run.name;
  return set;
}

std::vector<NamedRun> named_subfolders(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::directory_entry> entries{fs::directory_iterator(folder, error), {}};
  if (error) throw InputError("cannot list {}: {}", folder.string(), error.message());
  std::ranges::sort(entries, {}, [](const fs::directory_entry& entry) {
    return std::pair(entry.is_symlink(), entry.path());
  });
  std::set<fs::path> seen;
  std::vector<NamedRun> runs;
  for (const fs::directory_entry& entry : entries) {
    std::string name = entry.path().filename().string();
    if (entry.is_directory(error) && !name.starts_with('.') && seen.insert(fs::canonical(entry)).second)
      runs.push_back({std::move(name), entry.path()});
  }
  std::ranges::sort(runs, [](const NamedRun& a, const NamedRun& b) {
    return strverscmp(a.name.c_str(), b.name.c_str()) < 0;
  });
  return runs;
}

std::vector<NamedRun> find_runs(const std::vector<std::string>& paths) {
  std::vector<NamedRun> runs;
  std::map<std::string, int> uses;
  for (const std::string& given : paths) {
    if (!fs::exists(given)) throw InputError("cannot read {}: there is no such file or folder", given);
    for (const fs::path& path : runs_under(given))
      ++uses[runs.emplace_back(NamedRun{name_of_run(path), path}).name];
  }
  // First by the folder above, and then by the whole path.
  for (NamedRun& run : runs) {
    if (uses[run.name] > 1) ++uses[run.name = name_of_run(place_of(run.path).parent_path()) + "/" + run.name];
  }
  for (NamedRun& run : runs) {
    if (uses[run.name] > 1) run.name = run.path.string();
  }
  return runs;
}

}  // namespace ringside
