#include "bench/formats/launch_folder.hpp"

#include <algorithm>

#include "bench/formats/run_folder.hpp"
#include "bench/formats/scan.hpp"

namespace ringside {

namespace fs = std::filesystem;

bool is_launch_number(const fs::path& folder) {
  const std::string name = folder.filename().string();
  return name.size() <= 4 && has_only(name, kDigits);  // longer is a date
}

std::vector<fs::path> launch_folders(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (entry.is_directory(unreadable) && (is_launch_number(entry) || holds_run(entry)))
      found.push_back(entry);
  }
  std::ranges::sort(found, {}, [](const fs::path& path) {
    return std::pair(is_launch_number(path) ? path.native().size() : 0, path);
  });
  return found;
}

Launch read_launch(const fs::path& folder) {
  if (!holds_run(folder)) return {folder.string(), {RunStatus::Incomplete, "the launch left no report"}};
  return {folder.string(), read_run(folder)};
}

LaunchSet read_launches(const fs::path& path) {
  std::error_code unreadable;
  LaunchSet set{path.string()};
  if (!fs::is_directory(path, unreadable) || holds_run(path)) {
    set.launches.push_back({path.string(), read_run(path)});  // a list in braces would copy the report
    return set;
  }
  for (const fs::path& folder : launch_folders(path)) set.launches.push_back(read_launch(folder));
  if (set.launches.empty()) {
    const bool paired = fs::is_directory(path / "baseline", unreadable);
    throw InputError(
        "{} holds no report.json and no folders of launches{}", path.string(),
        paired ? "; name its folders baseline and candidate" : "; 'ringside import' makes runs of raw logs");
  }
  return set;
}

}  // namespace ringside
