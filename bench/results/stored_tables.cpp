#include "bench/results/stored_tables.hpp"

#include <algorithm>
#include <utility>

#include "bench/analysis/pool.hpp"
#include "bench/analysis/soak_history.hpp"
#include "bench/formats/cluster/diagnosis_output.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/run_table.hpp"
#include "bench/results/accepted_results.hpp"
#include "bench/results/diagnosis.hpp"
#include "bench/results/named_runs.hpp"
#include "bench/results/soak_log.hpp"

namespace ringside {
namespace {

// A stored file may hold any text, and none of it may drive the terminal.
void print_lines(std::string_view lines, const Console& console) {
  if (lines.empty()) return;
  for (const std::string_view line : split(lines.substr(0, lines.size() - 1), '\n'))
    console.out << plain_text(line) << '\n';
}

void print_table(const NamedRun& run, const Console& console) {
  const LaunchSet set = read_named(run);
  Report report = pool_launches(set);
  report.run.planned_cases = std::max(report.run.planned_cases, std::ssize(report.cases));
  std::string heading = "# " + run.name;
  if (!report.run.started.empty()) heading += ", started " + report.run.started;
  if (set.launches.size() > 1) heading += fmt::format(": the medians of {} launches", set.launches.size());
  print_lines(heading + '\n' + run_heading(report.run) + column_headings(), console);
  for (CaseResult result : report.cases) {  // a copy, so that a large job's ranks go with each case
    load_rank_lists(result);
    print_lines(case_row(result, report.run) + throttling_lines(result), console);
  }
  if (std::ssize(report.cases) == report.run.planned_cases) print_lines(job_summaries(report), console);
  print_lines(soak_summary(report) + "# " + run_tally(report) + '\n', console);
  if (report.status != RunStatus::Ok)
    print_lines(fmt::format("# status {}: {}\n", name_of(report.status), report.reason), console);
}

}  // namespace

std::string run_tally(const Report& report) {
  std::array<size_t, kNames<CaseStatus>.size()> counts{};
  size_t missed = 0;
  size_t unsteady = 0;
  for (const CaseResult& c : report.cases) {
    if (!has_failed(c) && !c.missed.empty()) {
      ++missed;
    } else if (!has_failed(c) && !soak_findings(c).empty()) {
      ++unsteady;
    } else {
      ++counts[static_cast<size_t>(c.status)];
    }
  }
  std::string text = fmt::format("{} ok", counts[0]);
  if (missed > 0) text += fmt::format(", {} missed an expectation", missed);
  if (unsteady > 0) text += fmt::format(", {} failed the soak", unsteady);
  for (size_t kind = 1; kind < counts.size(); ++kind) {
    if (counts[kind] > 0) text += fmt::format(", {} {}", counts[kind], kNames<CaseStatus>[kind]);
  }
  if (const int64_t left = report.run.planned_cases - std::ssize(report.cases); left > 0)
    text += fmt::format(", {} not run", left);
  const auto throttled = [](const CaseResult& c) { return c.clocks && !c.clocks->throttled.empty(); };
  if (const auto count = std::ranges::count_if(report.cases, throttled); count > 0)
    text += fmt::format(" ({} throttled)", count);
  const auto unread = [](const CaseResult& c) { return c.clocks && !c.clocks->throttling_unknown.empty(); };
  if (const auto count = std::ranges::count_if(report.cases, unread); count > 0)
    text += fmt::format(" (throttling unknown in {})", count);
  return text;
}

void print_tables(const std::vector<std::string>& paths, const CriteriaRequest& request,
                  const Console& console) {
  const char* separator = "";
  for (const std::string& path : paths) {
    for (const NamedRun& run :
         holds_acceptance(path) ? std::vector{NamedRun{name_of_run(path), path}} : find_runs({path})) {
      console.out << std::exchange(separator, "\n");
      if (holds_acceptance(run.path) || !links_of(run.path).empty()) {
        print_lines("# " + run.name + '\n', console);
        console.out << diagnosis_to_text(diagnose_paths({run.path.string()}, {.criteria = request}));
      } else {
        print_table(run, console);
      }
    }
  }
}

}  // namespace ringside
