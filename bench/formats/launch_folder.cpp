#include "bench/formats/launch_folder.hpp"

#include <fmt/core.h>

#include "bench/formats/run_folder.hpp"

namespace ringside {

namespace fs = std::filesystem;

bool is_launch_number(const fs::path& folder) {
  const std::string name = folder.filename().string();
  return name.size() <= 4 && name.find_first_not_of("0123456789") == std::string::npos;  // longer is a date
}

std::vector<fs::path> launch_folders(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (entry.is_directory(unreadable) && (is_launch_number(entry) || holds_run(entry)))
      found.push_back(entry);
  }
  const auto order = [](const fs::path& path) {
    return std::pair(is_launch_number(path) ? path.native().size() : 0, path);
  };
  std::sort(found.begin(), found.end(), [&](const auto& a, const auto& b) { return order(a) < order(b); });
  return found;
}

Launch read_launch(const fs::path& folder) {
  if (!holds_run(folder)) return {folder.string(), {RunStatus::Incomplete, "the launch left no report"}};
  return {folder.string(), read_run(folder)};
}

LaunchSet read_launches(const fs::path& path) {
  std::error_code unreadable;
  if (!fs::is_directory(path, unreadable) || holds_run(path))
    return {path.string(), {{path.string(), read_run(path)}}};
  LaunchSet set{path.string()};
  for (const fs::path& folder : launch_folders(path)) set.launches.push_back(read_launch(folder));
  if (set.launches.empty()) {
    const bool paired = fs::is_directory(path / "baseline", unreadable);
    throw InputError(fmt::format(
        "{} holds no report.json and no folders of launches{}", path.string(),
        paired ? "; name its folders baseline and candidate" : "; 'ringside import' makes runs of raw logs"));
  }
  return set;
}

}  // namespace ringside
