#include "bench/analysis/history/history.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/analysis/cluster/verdict.hpp"
#include "bench/analysis/history/change_points.hpp"
#include "bench/analysis/history/timelines.hpp"
#include "bench/analysis/matching.hpp"
#include "bench/analysis/soak_history.hpp"
#include "bench/ops/job_total.hpp"

namespace ringside {
namespace {

constexpr ptrdiff_t kIdsNamed = 3;
constexpr size_t kRecentNights = 3 * kNightsToConfirm;

Reading reading_of(const CaseResult& result) {
  Reading reading{.id = result.id, .calls = weight_of(result)};
  if (result.status == CaseStatus::Ok && result.time_us) reading.time_us = std::max(0.0, result.time_us->p50);
  if (result.status == CaseStatus::Skipped) reading.skip = result.reason;
  if (has_failed(result)) {
    reading.failure = fmt::format("{}: {}", name_of(result.status), result.reason);
  } else if (!result.missed.empty()) {
    reading.failure = fmt::format("missed an expectation: {}", fmt::join(result.missed, "; "));
  } else if (const std::vector<std::string> findings = soak_findings(result); !findings.empty()) {
    reading.failure = fmt::format("failed its soak: {}", fmt::join(findings, "; "));
  }
  if (reading.calls > 0) reading.job = job_key(result).text();
  for (const char* name : {"algorithm", "protocol", "channels", "network", "transfer"}) {
    if (const Value* value = find_field(result.resolved, name)) reading.method.emplace_back(name, *value);
  }
  return reading;
}

// Each side has only the values that the other lacks, so that one new host shows among hundreds.
std::vector<Difference> changed_settings(RunSettings before, RunSettings after) {
  const auto only_in = [](const std::set<std::string>& one, const std::set<std::string>& other) {
    std::vector<std::string> values;
    std::ranges::set_difference(one, other, std::back_inserter(values));
    return some_of(values);
  };
  for (const auto& setting : after) before.try_emplace(setting.first);
  std::vector<Difference> differences;
  for (const auto& [name, values] : before) {
    if (values != after[name])
      differences.push_back({name, only_in(values, after[name]), only_in(after[name], values)});
  }
  return differences;
}

std::string changed_method(const Reading& before, const Reading& after) {
  std::vector<std::string> changes;
  for (const auto& [name, value] : after.method) {
    const Value* earlier = find_field(before.method, name);
    if (earlier != nullptr && *earlier != value)
      changes.push_back(fmt::format("{}: {} -> {}", name, to_text(*earlier), to_text(value)));
  }
  return fmt::to_string(fmt::join(changes, "; "));
}

const Series& series_of(const History& history, const std::string& id) {
  return *std::ranges::find(history.series, id, &Series::id);
}

// `timeline` is null for a job's total.
std::string detail_of(const Change& change, const History& history, const CaseTimeline* timeline) {
  std::vector<std::string> parts;
  if (timeline != nullptr)
    parts.push_back(changed_method(*timeline->readings[change.before], *timeline->readings[change.last]));
  const double level_us = series_of(history, change.id).level_us();
  if (change.state == ChangeState::Stands && level_us * (1 + history.threshold) < change.after_us)
    parts.push_back(fmt::format("partly undone: it now takes {} us", rate_text(level_us)));
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, "; "));
}

// An accepted drift stands again once it has gone on by more than the threshold. Both levels are estimates,
// so it gets the benefit of a night's noise.
void mark_accepted(History& history, const std::vector<AcceptedLevel>& accepted) {
  for (Change& change : history.changes) {
    if (change.state != ChangeState::Stands || change.kind == ChangeKind::Failing) continue;
    const auto level = std::ranges::find(accepted, change.id, &AcceptedLevel::id);
    if (level == accepted.end()) continue;
    const auto night = std::ranges::find(history.nights, level->run, &Night::name);
    if (night == history.nights.end() || change.first > static_cast<size_t>(night - history.nights.begin()))
      continue;
    const Series& series = series_of(history, change.id);
    const double reached_us = std::min(change.after_us, series.level_us());
    if (reached_us <= level->time_us * (1 + history.threshold + series.noise))
      change.state = ChangeState::Accepted;
  }
}

void add_differences(History& history) {
  std::map<std::pair<size_t, size_t>, std::vector<Difference>> known;
  for (Change& change : history.changes) {
    const auto [entry, fresh] = known.try_emplace({change.before, change.last});
    if (fresh)
      entry->second =
          changed_settings(history.nights[change.before].settings, history.nights[change.last].settings);
    change.differences = entry->second;
  }
}

void note_nights(History& history) {
  const std::set<size_t> bad_nights = bad_nights_of(history.series);
  std::vector<std::string> bad;
  std::vector<std::string> failed;
  for (size_t night = history.nights.size(); night-- > 0;) {
    const Night& each = history.nights[night];
    if (bad_nights.contains(night)) bad.push_back(each.name);
    if (each.status != RunStatus::Ok)
      failed.push_back(
          fmt::format("{} ({})", each.name,
                      each.readings.empty() && !each.reason.empty() ? each.reason : name_of(each.status)));
  }
  if (!bad.empty())
    history.notes.push_back("most times were out of line with the nights around, and are left out, in " +
                            some_of(bad));
  if (!failed.empty()) history.notes.push_back("these runs did not end well: " + some_of(failed));
}

// A case that is slow on many nights, but never on several in a row, has no level to compare.
size_t recent_strays(const Series& series) {
  return std::ranges::count_if(series.strays,
                               [&](size_t night) { return night + kRecentNights >= series.times_us.size(); });
}

// Among hundreds of cases, chance makes a few unsteady, but leaves none without half of its recent nights.
void note_gaps(History& history) {
  std::vector<std::string> too_new;
  std::vector<std::string> absent;
  std::vector<std::string> unsteady;
  std::vector<std::string> erratic;
  bool any_judged = false;
  for (const Series& series : history.series) {
    if (series.is_gone) continue;
    const size_t strays = recent_strays(series);
    any_judged |= !series.stretches.empty() && strays < kNightsToConfirm;
    if (series.stretches.empty()) {
      too_new.push_back(series.id);
    } else if (series.times_us.back() == 0 && history.nights.back().is_whole) {
      absent.push_back(series.id);
    }
    if (strays >= kNightsToConfirm) (2 * strays >= kRecentNights ? erratic : unsteady).push_back(series.id);
  }
  const auto note = [&](std::string_view lead, const std::vector<std::string>& ids) {
    if (!ids.empty()) history.not_judged.push_back(fmt::format("{} {}", lead, some_of(ids, kIdsNamed)));
  };
  if (any_judged) note(fmt::format("fewer than {} nights have a time for", kLeastNights), too_new);
  note("the latest run has no time for", absent);
  note("the latest nights jump about too much to give a level for", unsteady);
  if (!erratic.empty()) {
    history.problems.push_back(
        {"erratic times", "half of the latest nights are out of line for " + some_of(erratic, kIdsNamed),
         ExitCode::Inconclusive});
  } else if (!any_judged) {
    history.problems.push_back(
        {"too few nights",
         fmt::format("no case has a steady time in {} nights, which a search for changes needs",
                     kLeastNights),
         ExitCode::Inconclusive});
  }
}

// The history cannot vouch for today without today's run.
void check_latest_night(History& history) {
  const Night& latest = history.nights.back();
  if (latest.status == RunStatus::Ok && latest.is_whole) return;
  const bool has_failed = latest.status != RunStatus::Ok && latest.status != RunStatus::Incomplete;
  history.problems.push_back({latest.name,
                              fmt::format("the latest run {}{}{}", has_failed ? "failed" : "is not whole",
                                          latest.reason.empty() ? "" : ": ", latest.reason),
                              has_failed ? ExitCode::Finding : ExitCode::Inconclusive});
}

// Returns the timelines of the cases that have not vanished.
std::vector<const CaseTimeline*> add_cases(History& history, const std::vector<CaseTimeline>& timelines) {
  std::vector<const CaseTimeline*> present;
  for (const CaseTimeline& timeline : timelines) {
    const std::optional<Change> loss = loss_of(timeline, history.nights);
    const bool is_gone = loss && loss->kind == ChangeKind::Vanished;
    history.series.push_back({.id = timeline.id, .times_us = timeline.times_us(), .is_gone = is_gone});
    if (loss) history.changes.push_back(*loss);
    if (!is_gone) present.push_back(&timeline);
  }
  return present;
}

// Failures come first, and then the largest changes of time.
auto rank_of(const Change& change) {
  const double size = change.is_of_time() ? std::abs(std::log(change.ratio())) : 0;
  return std::tuple(change.state, change.kind != ChangeKind::Failing, -size);
}

}  // namespace

Night night_of(const LaunchSet& set) {
  const Report report = pool_launches(set);
  const bool has_all = !report.cases.empty() && std::ssize(report.cases) >= report.run.planned_cases;
  Night night{.path = set.path,
              .started = report.run.started,
              .status = report.status,
              .reason = report.reason,
              .is_whole = has_all && (report.status == RunStatus::Ok || report.run.planned_cases > 0),
              .settings = settings_of(set)};
  for (const CaseResult& result : report.cases) night.readings.push_back(reading_of(result));
  return night;
}

void judge_history(History& history, const std::vector<AcceptedLevel>& accepted) {
  const std::vector<CaseTimeline> timelines = case_timelines(history.nights);
  const std::vector<const CaseTimeline*> present = add_cases(history, timelines);
  std::ranges::move(job_series(present, history.not_judged), std::back_inserter(history.series));

  const ChangeRules rules{.threshold = history.threshold, .series = history.series.size()};
  std::vector<std::vector<Change>> changes = find_changes(history.series, rules);
  for (size_t i = 0; i < changes.size(); ++i) {
    for (Change& change : changes[i]) {
      if (history.series[i].is_gone && change.state != ChangeState::Faster) change.state = ChangeState::Over;
      change.detail = detail_of(change, history, i < timelines.size() ? &timelines[i] : nullptr);
      history.changes.push_back(std::move(change));
    }
  }
  add_differences(history);
  note_nights(history);
  note_gaps(history);
  check_latest_night(history);
  apply_accepted(history, accepted);
}

void apply_accepted(History& history, const std::vector<AcceptedLevel>& accepted) {
  mark_accepted(history, accepted);
  std::ranges::stable_sort(history.changes, {}, rank_of);
  history.exit_code = exit_code_for(RunStatus::Ok, history.problems);
  if (std::ranges::count(history.changes, ChangeState::Stands, &Change::state) > 0)
    history.exit_code = ExitCode::Finding;
}

void accept_changes(const History& history, const std::string& which, std::vector<AcceptedLevel>& accepted) {
  bool any = false;
  for (const Change& change : history.changes) {
    if (change.state != ChangeState::Stands || change.kind == ChangeKind::Failing) continue;
    if (which != "all" && which != change.id && which != history.nights[change.first].name) continue;
    const Series& series = series_of(history, change.id);
    const size_t night = change.is_of_time() ? series.stretches.back().last : change.first;
    std::erase_if(accepted, [&](const AcceptedLevel& level) { return level.id == change.id; });
    accepted.push_back({change.id, history.nights[night].name, change.is_of_time() ? series.level_us() : 0});
    any = true;
  }
  if (!any && which != "all")
    throw InputError("no slowdown or vanished case stands with '{}' as its id or its first night", which);
}

}  // namespace ringside
