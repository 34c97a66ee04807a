#include "bench/results/pages.hpp"

#include <algorithm>

#include "bench/analysis/compare.hpp"
#include "bench/analysis/history/history.hpp"
#include "bench/analysis/matching.hpp"
#include "bench/results/accepted_results.hpp"
#include "bench/results/diagnosis.hpp"
#include "bench/results/nights.hpp"
#include "bench/results/shown_run.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLatestShown = 3;  // of kLeastNights runs or more

// Absent where `compare` refuses the two.
std::optional<Comparison> try_comparing(const LaunchSet& before, const LaunchSet& after,
                                        const CompareOptions& options) {
  try {
    return compare(before, after, options);
  } catch (const InputError&) {
    return {};
  }
}

// By the gate where it can judge them. Otherwise side by side, and then ignoring what it must.
std::optional<Comparison> best_comparison(const LaunchSet& before, const LaunchSet& after) {
  if (!find_copy(std::array{&before, &after})) {
    std::optional<Comparison> gate = try_comparing(before, after, {});
    if (gate && std::ranges::any_of(gate->cases, &CaseComparison::tested)) return gate;
  }
  if (auto plain = try_comparing(before, after, {.side_by_side = true})) return plain;
  const std::vector<std::string> axes = axes_to_ignore(case_histories(before), case_histories(after), {});
  if (auto wider = try_comparing(before, after, {.side_by_side = true, .ignored_axes = axes})) return wider;
  return try_comparing(before, after,
                       {.allow_single_runs = true});  // no case matches, and this lists them all
}

// The newest, the one before the worst slowdown, and the next newest, for as long as the page has room.
std::vector<NamedRun> nights_to_show(const History& history) {
  constexpr size_t kMostCases = 4'000;  // about 5 MB, without their ranks
  std::vector<size_t> wanted;
  for (size_t night = history.nights.size(); night-- > 0 && wanted.size() < kLatestShown;) {
    if (!history.nights[night].readings.empty()) wanted.push_back(night);
  }
  const auto worst = std::ranges::find_if(history.changes, [](const Change& change) {
    return change.state == ChangeState::Stands && change.is_of_time();
  });
  if (worst != history.changes.end() && !wanted.empty()) wanted.insert(wanted.begin() + 1, worst->before);
  std::set<size_t> chosen;
  size_t cases = 0;
  for (const size_t night : wanted) {
    cases += history.nights[night].readings.size();
    if (chosen.empty() || cases <= kMostCases) chosen.insert(night);
  }
  std::vector<NamedRun> runs;
  for (const size_t night : chosen) runs.push_back({history.nights[night].name, history.nights[night].path});
  return runs;
}

// A folder that is given alone is read as `history` reads it, with its dead nights and accepted changes.
History history_to_show(const std::vector<NamedRun>& runs, const std::vector<std::string>& paths) {
  std::vector<NamedRun> nights = paths.size() == 1 ? named_subfolders(paths[0]) : runs;
  std::erase_if(nights, [](const NamedRun& run) { return !links_of(run.path).empty(); });
  History history = read_nights(nights);
  judge_history(history, paths.size() == 1 ? read_accepted(paths[0]) : std::vector<AcceptedLevel>());
  return history;
}

// Two runs that are named one by one stay in that order, as they would for `compare`.
void put_in_order(std::vector<LaunchSet>& sets, size_t paths_given) {
  const auto start_of = [](const LaunchSet& set) {
    return std::pair(set.path != "baseline", set.launches[0].report.run.started);
  };
  if (sets.size() == 2 && paths_given == 2) return;
  if (std::ranges::none_of(sets, [&](const LaunchSet& set) { return start_of(set).second.empty(); }))
    std::ranges::stable_sort(sets, {}, start_of);
}

void add_few_runs(Page& page, const std::vector<NamedRun>& runs, size_t paths_given,
                  const Criteria& criteria) {
  std::vector<LaunchSet> sets;
  for (const NamedRun& run : runs) sets.push_back(read_named(run));
  put_in_order(sets, paths_given);
  if (sets.size() > 1) page.comparison = best_comparison(sets.front(), sets.back());
  for (LaunchSet& set : sets)
    page.runs.push_back(
        show_run(std::move(set), nullptr, {.runs_on_page = runs.size(), .criteria = &criteria}));
}

void add_links_runs(Page& page, std::vector<NamedRun> runs, size_t paths_given, const Criteria& criteria) {
  std::vector<LaunchSet> sets;
  for (const NamedRun& run : runs) sets.push_back(read_named(run));
  put_in_order(sets, paths_given);
  if (sets.size() >= kLeastNights) {
    page.runs_left_out += sets.size() - kLatestShown;
    sets.erase(sets.begin(), sets.end() - kLatestShown);
  }
  std::optional<PairResults> first;
  for (const LaunchSet& set : sets) {
    PairResults pairs = read_pairs(links_of(std::ranges::find(runs, set.path, &NamedRun::name)->path));
    page.runs.push_back(show_run(set, &pairs, {.criteria = &criteria}));
    if (!first) {
      first = std::move(pairs);
    } else if (&set == &sets.back() && !page.comparison) {
      page.comparison = compare_links(sets.front(), *first, set, pairs, {.side_by_side = true});
    }
  }
}

void add_acceptance(Page& page, const fs::path& folder, const CriteriaRequest& request, bool is_alone) {
  AcceptedResults results(request.spec_path ? std::optional(read_criteria(request).spec) : std::nullopt);
  Page accepted = acceptance_page(folder, results.judge(folder, read_acceptance(folder)));
  std::ranges::move(accepted.acceptances, std::back_inserter(page.acceptances));
  for (ShownRun& run : accepted.runs) {
    if (!is_alone) run.label = name_of_run(folder) + "/" + run.label;
    page.runs.push_back(std::move(run));
  }
}

}  // namespace

Page read_page(const std::vector<std::string>& paths, const CriteriaRequest& request) {
  std::vector<std::string> others = paths;
  std::erase_if(others, holds_acceptance);
  std::vector<NamedRun> ordinary;
  std::vector<NamedRun> links;
  for (NamedRun& run : find_runs(others))
    (links_of(run.path).empty() ? ordinary : links).push_back(std::move(run));

  Page page;
  const Criteria criteria = read_criteria(request);
  if (ordinary.size() >= kLeastNights) {
    page = history_page(history_to_show(ordinary, others), request);
  } else {
    add_few_runs(page, ordinary, others.size(), criteria);
    const bool has_dead_nights =
        ordinary.size() == 2 && others.size() == 1 && named_subfolders(others[0]).size() > 2;
    if (ordinary.size() > 2 || has_dead_nights) page.history = history_to_show(ordinary, others);
    if (page.history && page.history->nights.size() <= 2) page.history.reset();
  }
  add_links_runs(page, std::move(links), others.size(), criteria);
  for (const std::string& path : paths) {
    if (holds_acceptance(path)) add_acceptance(page, path, request, paths.size() == 1);
  }
  return page;
}

// Only the latest run has a verdict of its own: the others' faults may have been mended since.
Page history_page(History history, const CriteriaRequest& request) {
  const Criteria criteria = read_criteria(request);
  const std::vector<NamedRun> runs = nights_to_show(history);
  Page page{.runs_left_out = history.nights.size() - runs.size()};
  for (const NamedRun& run : runs) {
    page.runs.push_back(show_run(read_named(run), nullptr,
                                 {.runs_on_page = runs.size(),
                                  .thins_small_jobs = true,
                                  .criteria = &run == &runs.back() ? &criteria : nullptr}));
  }
  page.history = std::move(history);
  return page;
}

Page acceptance_page(const fs::path& folder, ShownAcceptance acceptance) {
  Page page;
  for (const AcceptStage stage : kStagesWithRuns) {
    const NamedRun run{std::string(name_of(stage)), stage_folder(folder, stage)};
    if (!fs::exists(run.path / "report.json")) continue;
    page.runs.push_back(show_run(read_named(run), nullptr, {.runs_on_page = kStagesWithRuns.size()}));
    page.runs.back().heat_maps = std::move(acceptance.heat_maps[stage]);
  }
  page.acceptances.push_back(std::move(acceptance));
  return page;
}

}  // namespace ringside
