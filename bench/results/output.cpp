#include "bench/results/output.hpp"

#include <algorithm>
#include <map>

#include "bench/formats/files.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

// Whether a run's file in `folder` would hide the launches there, or pass for a launch of an input.
bool is_among_launches(const fs::path& folder, std::span<const std::string> inputs) {
  const std::vector<fs::path> launches = launch_folders(folder);
  std::error_code absent;
  return std::ranges::any_of(launches, is_launch_number) ||
         std::ranges::any_of(inputs, [&](const std::string& input) {
           return fs::equivalent(input, folder, absent) ||
                  fs::equivalent(input, folder.parent_path(), absent);
         });
}

bool is_input(const fs::path& file, std::span<const std::string> inputs) {
  std::error_code absent;
  return std::ranges::any_of(inputs, [&](const auto& input) { return fs::equivalent(input, file, absent); });
}

}  // namespace

void check_output(std::string_view flag, const std::optional<std::string>& path,
                  std::span<const std::string> inputs) {
  if (!path) return;
  const auto refuse = [&](std::string_view why) { throw InputError("{} {}: {}", flag, *path, why); };
  std::error_code absent;
  const fs::path file = fs::weakly_canonical(fs::absolute(*path, absent), absent);
  if (path->empty() || fs::is_directory(*path, absent)) refuse("expected the name of a file");
  if (!fs::exists(*path, absent) && !fs::is_directory(file.parent_path(), absent))
    refuse("its folder does not exist");
  if (is_input(*path, inputs) || is_input(*path + kPartial, inputs)) refuse("that would overwrite an input");
  if (file.filename() == kLockFile) refuse("that name is kept for a folder's lock");
  if (is_rank_list(file) || (is_run_file(file) && holds_run(file.parent_path())))
    refuse("that would overwrite a run's results");
  if (is_run_file(file) && is_among_launches(file.parent_path(), inputs))
    refuse("among launches, a file of that name would be read as a run's results");
}

void check_new_file(std::string_view flag, const std::string& path, std::span<const std::string> inputs,
                    bool overwrite) {
  check_output(flag, path, inputs);
  if (!overwrite && std::filesystem::is_regular_file(path))
    throw InputError("{} is already there; choose another {}, or pass --overwrite", path, flag);
}

void check_run_folder(std::string_view flag, const fs::path& folder, std::span<const std::string> inputs) {
  std::error_code absent;
  // As it will be once it is made: "new/../old" leads nowhere until then.
  const fs::path place = fs::weakly_canonical(fs::absolute(folder, absent), absent);
  for (const fs::path& file : fs::directory_iterator(place, absent)) {
    const fs::path name = file.extension() == kPartial ? file.stem() : file.filename();
    const bool is_hidden = name.native().starts_with('.');  // as a run's working files are
    const bool written = is_run_file(name) || name == kLockFile || is_hidden;
    if (written && is_input(file, inputs)) {
      throw InputError("{} {}: that would overwrite an input, {}", flag, folder.string(), file.string());
    }
  }
}

void clear_outputs(std::initializer_list<Output> outputs, std::span<const std::string> inputs) {
  std::map<fs::path, std::string_view> flags;
  std::string refusal;
  for (const auto& [flag, path] : outputs) {
    if (!path) continue;
    try {
      check_output(flag, path, inputs);
      if (fs::exists(*path) && !fs::is_regular_file(*path)) continue;  // a device or a pipe
      const auto [first, fresh] = flags.emplace(fs::weakly_canonical(fs::absolute(*path)), flag);
      if (!fresh) throw InputError("{} {}: {} names the same file", flag, *path, first->second);
      if (!fs::is_symlink(*path)) {
        fs::remove(*path);
      } else if (fs::exists(*path)) {
        fs::resize_file(*path, 0);  // a link is written through, so it must stay
      }
    } catch (const InputError& error) {
      if (refusal.empty()) refusal = error.what();
    }
  }
  if (!refusal.empty()) throw InputError(refusal);
}

}  // namespace ringside
