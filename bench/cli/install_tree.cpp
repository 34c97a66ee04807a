#include "bench/cli/install_tree.hpp"

#include <algorithm>

#include "bench/model/build.hpp"
#include "bench/model/text.hpp"

namespace ringside {

namespace fs = std::filesystem;

static fs::path beside_program(const fs::path& relative) {
  return (fs::read_symlink("/proc/self/exe").parent_path() / relative).lexically_normal();
}

fs::path data_folder() { return beside_program(bin_to_data()); }

fs::path manual_folder() { return beside_program(RINGSIDE_BIN_TO_MANUAL); }

std::vector<std::string> bundled_config_names() {
  std::error_code unreadable;
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(data_folder() / "configs", unreadable)) {
    if (entry.path().extension() == ".json") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

std::string find_config(const std::string& given) {
  std::error_code unreadable;
  const bool is_file = fs::exists(given, unreadable) && !fs::is_directory(given, unreadable);
  if (is_file || given.find_first_of("/.") != std::string::npos) return given;
  const std::vector<std::string> names = bundled_config_names();
  if (names.empty()) return given;
  const std::vector<std::string_view> valid(names.begin(), names.end());
  return data_folder() / "configs" / (names[index_of_name("file or bundled config", given, valid)] + ".json");
}

}  // namespace ringside
