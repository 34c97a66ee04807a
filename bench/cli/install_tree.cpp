#include "bench/cli/install_tree.hpp"

#include <algorithm>
#include <vector>

#include "bench/model/text.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

fs::path from_program(const char* relative) {
  return (fs::read_symlink("/proc/self/exe").parent_path() / relative).lexically_normal();
}

}  // namespace

fs::path library_folder() { return from_program(RINGSIDE_BIN_TO_LIB); }

std::string find_config(const std::string& given) {
  std::error_code unreadable;
  const bool is_file = fs::exists(given, unreadable) && !fs::is_directory(given, unreadable);
  if (is_file || given.find_first_of("/.") != std::string::npos) return given;
  const fs::path folder = from_program(RINGSIDE_BIN_TO_DATA) / "configs";
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (entry.path().extension() == ".json") names.push_back(entry.path().stem());
  }
  if (names.empty()) return given;
  std::sort(names.begin(), names.end());
  const std::vector<std::string_view> valid(names.begin(), names.end());
  return folder / (names[index_of_name("file or bundled config", given, valid)] + ".json");
}

}  // namespace ringside
