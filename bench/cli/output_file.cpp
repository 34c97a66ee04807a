#include "bench/cli/output_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "bench/formats/run_folder.hpp"
#include "bench/model/errors.hpp"

namespace ringside {

void check_output(std::string_view flag, const std::optional<std::string>& path,
                  std::span<const std::string> inputs) {
  namespace fs = std::filesystem;
  if (!path) return;
  const auto refuse = [&](std::string_view why) {
    throw InputError(fmt::format("{} {}: {}", flag, *path, why));
  };
  std::error_code absent;
  const fs::path file = fs::weakly_canonical(fs::absolute(*path, absent), absent);
  if (path->empty() || fs::is_directory(*path, absent)) refuse("expected the name of a file");
  if (!fs::exists(*path, absent) && !fs::is_directory(file.parent_path(), absent))
    refuse("its folder does not exist");
  if (std::any_of(inputs.begin(), inputs.end(),
                  [&](const auto& input) { return fs::equivalent(input, *path, absent); })) {
    refuse("that would overwrite an input");
  }
  if (is_run_file(file) && holds_run(file.parent_path())) refuse("that would overwrite a run's results");
}

}  // namespace ringside
