#include "bench/formats/rank_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "bench/formats/files.hpp"
#include "bench/formats/rank_csv.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSubfolder = "ranks";
constexpr size_t kNameDigits = 16;

bool is_own_path(const fs::path& path) {
  const std::string stem = path.stem().string();
  return path.parent_path() == kSubfolder && path.extension() == ".csv" && stem.size() == kNameDigits &&
         stem.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// A file is named by a digest of its text. So writing a case again adds no file, and a report that is moved
// beside another run's files does not take them for its own.
ListFile store(const fs::path& folder, const std::string& text) {
  const std::string path =
      fmt::format("{}/{:0{}x}.csv", kSubfolder, std::hash<std::string>()(text), kNameDigits);
  fs::create_directory(folder / kSubfolder);
  write_file(folder / path, text);
  return {.path = path, .rows = std::ranges::count(text, '\n') - 1, .folder = folder.string()};
}

void load(const ListFile& file, decltype(ranks_from_csv)& read, CaseResult& result) {
  if (!is_own_path(file.path)) {
    throw InputError(fmt::format("the report in {} names '{}', which is not one of a run's files",
                                 file.folder, file.path.substr(0, 80)));
  }
  const fs::path path = fs::path(file.folder) / file.path;
  if (std::error_code unreadable; !fs::exists(path, unreadable) && !unreadable) {
    throw InputError(fmt::format(
        "{} is missing: a large job keeps the figures of its ranks in the folder '{}' beside its report, so "
        "copy the run's whole folder",
        path.string(), kSubfolder));
  }
  if (const int64_t rows = read(read_file(path), path.string(), result); rows != file.rows)
    throw InputError(fmt::format("{} has {} rows, where its report says {}", path.string(), rows, file.rows));
}

}  // namespace

CaseResult store_rank_lists(const fs::path& folder, CaseResult result) {
  if (std::ssize(result.ranks) <= kMostRanksInReport) return result;
  result.ranks_file = store(folder, ranks_to_csv(result));
  if (!result.groups.empty()) result.groups_file = store(folder, groups_to_csv(result));
  // Unlike clear(), these give the memory back.
  result.ranks = std::vector<RankResult>();
  result.groups = std::vector<GroupResult>();
  for (PhaseResult& phase : result.phases) phase.ranks = std::vector<RankResult>();
  return result;
}

void locate_rank_lists(const fs::path& folder, CaseResult& result) {
  result.ranks_file.folder = folder.string();
  result.groups_file.folder = folder.string();
}

void load_rank_lists(CaseResult& result) {
  if (!result.ranks_file.empty()) load(std::exchange(result.ranks_file, {}), ranks_from_csv, result);
  load_group_list(result);
}

void load_group_list(CaseResult& result) {
  if (!result.groups_file.empty()) load(std::exchange(result.groups_file, {}), groups_from_csv, result);
}

bool is_rank_list(const fs::path& file) {
  return is_own_path(file.parent_path().filename() / file.filename());
}

void require_room_for_rank_lists(const fs::path& folder, int ranks) {
  const fs::path place = folder / kSubfolder;
  if (ranks > kMostRanksInReport && fs::exists(place) && !fs::is_directory(place)) {
    throw InputError(
        fmt::format("{} is a file, and a job of over {} ranks needs a folder of that name; move it, or "
                    "choose another --out",
                    place.string(), kMostRanksInReport));
  }
}

void remove_rank_lists(const fs::path& folder) {
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder / kSubfolder, absent)) {
    const fs::path name = file.extension() == kPartial ? file.stem() : file.filename();
    if (is_own_path(kSubfolder / name)) fs::remove(file);
  }
  rmdir((folder / kSubfolder).c_str());  // which leaves one that holds anything else
}

}  // namespace ringside
