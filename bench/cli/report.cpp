#include <fmt/core.h>

#include <map>

#include "bench/analysis/cliffs.hpp"
#include "bench/analysis/drawn_ranks.hpp"
#include "bench/analysis/pool.hpp"
#include "bench/cli/commands.hpp"
#include "bench/cli/diagnose.hpp"
#include "bench/cli/output_file.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/html/page.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/run_folder.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

// Numbered subfolders are launches of one run. Named ones, such as nights or two sides, are runs of their
// own. So is a run of `links`, wherever it lies.
std::vector<fs::path> runs_under(const fs::path& path) {
  std::vector<fs::path> runs = launch_folders(path);
  if (holds_run(path) || std::any_of(runs.begin(), runs.end(), is_launch_number)) {
    std::erase_if(runs, [](const fs::path& run) { return !fs::exists(run / kLinksFile); });
    runs.insert(runs.begin(), path);
    return runs;
  }
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, unreadable)) {
    if (!holds_run(entry) && !launch_folders(entry).empty()) runs.push_back(entry);
  }
  std::sort(runs.begin(), runs.end());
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

class ReportCommand : public Command {
 public:
  [[nodiscard]] std::string name() const override { return "report"; }
  [[nodiscard]] std::string summary() const override {
    return "Draw runs on one HTML page that opens offline";
  }

  std::vector<Option> options() override {
    return {{"RUN", "", "a report, a run's folder, or a folder of launches or of runs", &runs_, true},
            {"--html", "FILE", "the page to write", &html_, true}};
  }

  ExitCode run() override {
    check_output("--html", html_, runs_);
    std::vector<fs::path> paths;
    for (const std::string& given : runs_) {
      for (fs::path& path : runs_under(given)) paths.push_back(std::move(path));
    }
    std::vector<ShownRun> runs;
    for (const fs::path& path : paths) {
      const LaunchSet set = read_launches(path);
      Report report = pool_launches(set);
      std::vector<Cliff> cliffs = find_cliffs(report.cases);
      runs.push_back({"", set.launches.size(), std::move(report), std::move(cliffs)});
      add_links_of(path, runs.back());
      add_drawn_ranks(runs.back(), paths.size());
    }
    const std::vector<std::string> labels = labels_of(paths);
    for (size_t i = 0; i < runs.size(); ++i) runs[i].label = labels[i];
    write_file(html_.value_or(""), runs_to_html(runs));
    fmt::print("{}: {} run{}\n", html_.value_or(""), runs.size(), runs.size() == 1 ? "" : "s");
    return ExitCode::Ok;
  }

 private:
  std::vector<std::string> runs_;
  std::optional<std::string> html_;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace ringside
