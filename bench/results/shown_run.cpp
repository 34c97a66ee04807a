#include "bench/results/shown_run.hpp"

#include <fmt/format.h>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/analysis/page_figures.hpp"
#include "bench/analysis/pool.hpp"
#include "bench/formats/rank_files.hpp"

namespace ringside {
namespace {

std::string gpus_in_words(const RunInfo& run) {
  std::map<std::string, int> counts;
  for (const GpuInfo& gpu : run.gpus) ++counts[gpu.name];
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} × {}", count, name));
  if (run.shared_gpu) parts.emplace_back("shared by ranks");
  return fmt::to_string(fmt::join(parts, ", "));
}

bool names_same_file(const CaseResult& a, const CaseResult& b) {
  return a.id == b.id && a.ranks_file.path == b.ranks_file.path && a.ranks_file.folder == b.ranks_file.folder;
}

}  // namespace

ShownRun show_run(LaunchSet set, const PairResults* pairs, const RunShowing& showing) {
  ShownRun run{.label = set.path,
               .launches = set.launches.size(),
               .report = pool_launches(set),
               .is_links = pairs != nullptr};
  std::vector<CaseResult>& cases = run.report.cases;
  run.cliffs = find_cliffs(cases);
  const bool thins = showing.thins_small_jobs || run.report.run.ranks > kMostRanksInReport;
  const size_t most = thins ? ranks_drawn_per_list(run.report, showing.runs_on_page) : SIZE_MAX;

  // Reading a large job's ranks takes most of the time, so the page takes its own from what the diagnosis
  // reads.
  const auto load_and_draw = [&](CaseResult& result) {
    const auto shown =
        result.ranks_file.empty()
            ? cases.end()
            : std::ranges::find_if(cases, [&](const CaseResult& c) { return names_same_file(c, result); });
    load_rank_lists(result);
    if (shown == cases.end()) return;
    shown->ranks_file = shown->groups_file = {};
    shown->ranks = result.ranks;
    shown->phases = result.phases;
    run.ranks_left_out |= keep_drawn_ranks(*shown, most);
  };
  if (pairs != nullptr) run.heat_maps = heat_maps(*pairs);
  if (showing.criteria != nullptr) {
    run.diagnosis = pairs != nullptr ? diagnose_links(*pairs, &run.report, *showing.criteria)
                                     : diagnose_jobs(std::move(set), *showing.criteria, load_and_draw);
  }
  for (CaseResult& result : cases) {
    load_rank_lists(result);
    run.ranks_left_out |= keep_drawn_ranks(result, most);
  }
  run.gpus = gpus_in_words(run.report.run);
  run.report.run.gpus = {};
  return run;
}

}  // namespace ringside
