#include "bench/results/launch_sets.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "bench/analysis/compare.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/model/environment.hpp"
#include "bench/ops/axes.hpp"

namespace ringside {

void keep_only(LaunchSet& set, const std::string& filter) {
  const size_t equals = filter.find('=');
  if (equals == std::string::npos) throw InputError("expected AXIS=VALUES");
  const std::string axis = canonical_name(filter.substr(0, equals));
  const std::string_view param = axis == "ranks" ? "ranks" : find_axis(axis).param;
  const std::string_view list = std::string_view(filter).substr(equals + 1);
  const auto wanted = param == "env" ? split_environments(list) : split(list, ',');
  const auto unwanted = [&](const CaseResult& result) {
    const Value* value = find_field(result.params, param);
    return value == nullptr || std::ranges::none_of(wanted, [&](std::string_view text) {
             const auto* whole = std::get_if<int64_t>(value);
             return whole != nullptr ? *whole == parse_quantity(text)
                                     : canonical_name(to_text(*value)) == canonical_name(text);
           });
  };
  size_t left = 0;
  for (Launch& launch : set.launches) {
    launch.report.run.planned_cases -= static_cast<int64_t>(std::erase_if(launch.report.cases, unwanted));
    left += launch.report.cases.size();
  }
  if (left == 0) throw InputError("no case of {} has {}", set.path, filter);
}

LaunchSet read_each_once(const std::vector<std::string>& paths) {
  LaunchSet all{paths.front()};
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    for (Launch& launch : read_launches(path).launches) {
      if (!seen.insert(std::filesystem::weakly_canonical(report_file(launch.path))).second)
        throw InputError("the launch {} is given twice", launch.path);
      for (CaseResult& result : launch.report.cases) load_group_list(result);
      all.launches.push_back(std::move(launch));
    }
  }
  require_no_copies(all);
  return all;
}

void require_separate_launches(const LaunchSet& baseline, const LaunchSet& candidate) {
  std::set<std::pair<dev_t, ino_t>> baseline_files;
  for (const LaunchSet* set : {&baseline, &candidate}) {
    for (const Launch& launch : set->launches) {
      struct stat file {};
      if (stat(report_file(launch.path).c_str(), &file) != 0) continue;
      const std::pair identity(file.st_dev, file.st_ino);
      if (set == &baseline) {
        baseline_files.insert(identity);
      } else if (baseline_files.contains(identity)) {
        throw InputError(
            "cannot gate: the launch {} is on both sides; --side-by-side compares them without gating",
            launch.path);
      }
    }
  }
  if (const std::optional<Copy> copy = find_copy(std::array{&baseline, &candidate})) {
    throw InputError(
        "cannot gate: {} and {} are copies of one launch, on both sides; "
        "--side-by-side compares them without gating",
        copy->first->path, copy->second->path);
  }
}

}  // namespace ringside
