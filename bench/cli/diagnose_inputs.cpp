#include "bench/cli/diagnose_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bench/formats/launch_folder.hpp"
#include "bench/formats/run_folder.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;
using Kind = FoundResult::Kind;

// A run with several environments has merged the folders of their jobs into its own report.
std::vector<fs::path> subfolders(const fs::path& folder) {
  const bool is_run = holds_run(folder);
  std::vector<fs::path> found;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename().string();
    std::error_code dangling;
    if (entry.is_directory(dangling) && !name.starts_with('.') && !(is_run && name.starts_with("env-")))
      found.push_back(entry);
  }
  if (error) throw InputError(fmt::format("cannot list {}: {}", folder.string(), error.message()));
  std::ranges::sort(found);
  return found;
}

class Finder {
 public:
  void search(const fs::path& folder) {
    if (!visited_.insert(fs::canonical(folder)).second) return;  // links may lead to a folder twice
    if (fs::exists(folder / "topology.json")) found.push_back({Kind::TopologyFile, folder / "topology.json"});
    if (fs::exists(folder / kLinksFile)) {
      found.push_back({Kind::Links, folder});
    } else if (holds_run(folder)) {
      found.push_back({Kind::Run, folder});
    }
    FoundResult numbered{Kind::Launches, folder};
    for (const fs::path& inner : subfolders(folder)) {
      const size_t before = found.size();
      search(inner);
      if (!is_launch_number(inner)) continue;
      // A numbered folder with nothing under it is a launch that died.
      const bool is_launch =
          found.size() == before + 1 && found.back().kind == Kind::Run && found.back().path == inner;
      if (is_launch) found.pop_back();
      if (is_launch || (found.size() == before && !holds_run(inner))) numbered.launches.push_back(inner);
    }
    if (!numbered.launches.empty()) found.push_back(std::move(numbered));
  }

  std::vector<FoundResult> found;

 private:
  std::set<fs::path> visited_;
};

}  // namespace

std::vector<FoundResult> find_results(const fs::path& folder) {
  Finder finder;
  finder.search(folder);
  return std::move(finder.found);
}

}  // namespace ringside
