#include "bench/results/nights.hpp"

#include <algorithm>
#include <regex>

#include "bench/analysis/cluster/verdict.hpp"
#include "bench/analysis/history/history.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/history/accepted_file.hpp"
#include "bench/results/parallel.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

// One night that cannot be read must not hide a year of others.
Night read_night(const NamedRun& run) {
  Night night{.reason = "it left no report"};
  try {
    if (has_results(run.path)) night = night_of(read_named(run));
  } catch (const InputError& error) {
    night.reason = error.what();
  }
  night.name = run.name;
  night.path = run.path.string();
  return night;
}

// "night-#-#-#" for "night-03-14-28ed3a7": numbers and commits differ from night to night.
std::string shape_of(const std::string& name) {
  static const std::regex kVarying("[0-9a-f]{7,}|[0-9]+");
  return std::regex_replace(name, kVarying, "#");
}

// A folder with no results is a night that died if it is named as the nights are. Others hold logs and the
// like.
std::vector<NamedRun> without_other_folders(const std::vector<NamedRun>& runs,
                                            std::vector<std::string>& notes) {
  std::set<std::string> shapes;
  for (const NamedRun& run : runs) {
    if (has_results(run.path)) shapes.insert(shape_of(run.name));
  }
  std::vector<NamedRun> nights;
  std::vector<std::string> others;
  for (const NamedRun& run : runs) {
    if (shapes.contains(shape_of(run.name))) {
      nights.push_back(run);
    } else {
      others.push_back(run.name);
    }
  }
  if (!others.empty()) notes.push_back("these folders hold no run: " + some_of(others));
  return nights;
}

// A job that stores an old result again has measured nothing that night.
void void_copies(std::vector<Night>& nights) {
  const auto has_same_time = [](const Reading& a, const Reading& b) {
    return a.id == b.id && a.time_us == b.time_us;
  };
  std::multimap<std::string, const Night*> by_start;
  for (Night& night : nights) {
    if (night.started.empty() || night.readings.empty()) continue;
    const auto [first, end] = by_start.equal_range(night.started);
    const auto original = std::find_if(first, end, [&](const auto& entry) {
      return std::ranges::equal(entry.second->readings, night.readings, has_same_time);
    });
    if (original == end) {
      by_start.emplace(night.started, &night);
    } else {
      night = {.name = night.name, .path = night.path, .reason = "it is a copy of " + original->second->name};
    }
  }
}

// A night with no start follows the one before it. Where the names are not in order of time, that says
// nothing, so a night that died is the latest if its folder is no older than the latest run's.
std::vector<Night> in_order_of_time(std::vector<Night> nights) {
  std::vector<std::pair<std::string, size_t>> starts;
  for (const Night& night : nights)
    starts.emplace_back(night.started.empty() && !starts.empty() ? starts.back().first : night.started,
                        starts.size());
  const bool names_tell = std::ranges::is_sorted(starts);
  std::ranges::sort(starts);
  std::vector<Night> ordered;
  for (const auto& [started, place] : starts) ordered.push_back(std::move(nights[place]));
  if (names_tell) return ordered;
  std::error_code unreadable;
  auto newest = fs::file_time_type::min();
  for (const Night& night : ordered) {
    if (!night.started.empty()) newest = std::max(newest, fs::last_write_time(night.path, unreadable));
  }
  std::stable_partition(ordered.begin(), ordered.end(), [&](const Night& night) {
    return !night.started.empty() || !night.readings.empty() ||
           fs::last_write_time(night.path, unreadable) < newest;
  });
  return ordered;
}

}  // namespace

History read_nights(const std::vector<NamedRun>& runs) {
  if (runs.size() > kMostNights)
    throw InputError("{} runs are more than a history's limit of {}", runs.size(), kMostNights);
  History history;
  std::vector<Night> nights = read_in_parallel(without_other_folders(runs, history.notes), read_night);
  void_copies(nights);
  history.nights = in_order_of_time(std::move(nights));
  return history;
}

std::vector<AcceptedLevel> read_accepted(const fs::path& folder) {
  const fs::path file = folder / kAcceptedFile;
  if (!fs::exists(file)) return {};
  return accepted_from_json(read_file(file), file.string());
}

}  // namespace ringside
