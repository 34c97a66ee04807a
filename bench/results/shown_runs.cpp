#include "bench/results/diagnosis.hpp"

#include <algorithm>
#include <map>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/analysis/page_figures.hpp"
#include "bench/analysis/pool.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/results/accepted_results.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

// Numbered subfolders are launches of one run. Named ones, such as nights or two sides, are runs of their
// own. So is a run of `links`, wherever it lies.
std::vector<fs::path> runs_under(const fs::path& path) {
  std::vector<fs::path> runs = launch_folders(path);
  if (holds_run(path) || std::ranges::any_of(runs, is_launch_number)) {
    std::erase_if(runs, [](const fs::path& run) { return !fs::exists(run / kLinksFile); });
    runs.insert(runs.begin(), path);
    return runs;
  }
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, unreadable)) {
    if (!holds_run(entry) && !launch_folders(entry).empty()) runs.push_back(entry);
  }
  std::ranges::sort(runs);
  return runs.empty() ? std::vector{path} : runs;
}

// The last part of each path, or the path as given where that would not tell two apart.
std::vector<std::string> labels_of(const std::vector<fs::path>& paths) {
  std::vector<std::string> labels;
  std::map<std::string, int> uses;
  for (const fs::path& path : paths) {
    const fs::path whole = fs::weakly_canonical(fs::absolute(path));
    labels.push_back((is_run_file(whole) ? whole.parent_path() : whole).filename().string());
    ++uses[labels.back()];
  }
  for (size_t i = 0; i < paths.size(); ++i) {
    if (uses[labels[i]] > 1) labels[i] = paths[i].string();
  }
  return labels;
}

// One case at a time, since all of a large job's ranks would take far more memory than the page.
void add_drawn_ranks(ShownRun& run, size_t runs_on_page) {
  if (run.report.run.ranks <= kMostRanksInReport) return;
  const size_t most = ranks_drawn_per_list(run.report, runs_on_page);
  for (CaseResult& result : run.report.cases) {
    load_rank_lists(result);
    run.ranks_left_out |= keep_drawn_ranks(result, most);
  }
}

}  // namespace

Page read_page(const std::vector<std::string>& given_paths) {
  Page page;
  std::vector<fs::path> paths;
  for (const std::string& given : given_paths) {
    if (holds_acceptance(given)) {
      Page accepted = acceptance_page(given, AcceptedResults().judge(given, read_acceptance(given)));
      std::ranges::move(accepted.acceptances, std::back_inserter(page.acceptances));
      for (ShownRun& run : accepted.runs) {
        if (given_paths.size() > 1) run.label = (fs::path(given) / run.label).string();
        page.runs.push_back(std::move(run));
      }
    } else {
      std::ranges::move(runs_under(given), std::back_inserter(paths));
    }
  }
  const std::vector<std::string> labels = labels_of(paths);
  for (size_t i = 0; i < paths.size(); ++i) {
    ShownRun& run = page.runs.emplace_back(read_shown_run(paths[i], paths.size()));
    run.label = labels[i];
    if (const fs::path table = links_of(paths[i]); !table.empty()) {
      const PairResults results = read_pairs(table);
      run.diagnosis = diagnose_links(results, &run.report, read_criteria({}));
      run.heat_maps = heat_maps(results);
    }
  }
  return page;
}

ShownRun read_shown_run(const fs::path& path, size_t runs_on_page) {
  const LaunchSet set = read_launches(path);
  ShownRun run{"", set.launches.size(), pool_launches(set)};
  run.cliffs = find_cliffs(run.report.cases);
  add_drawn_ranks(run, runs_on_page);
  return run;
}

}  // namespace ringside
