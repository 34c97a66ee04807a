// The forms of a history that hold sentences. history_output.hpp declares the functions.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/formats/comparison_output.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/history/history_output.hpp"
#include "bench/formats/junit.hpp"
#include "bench/model/case_key.hpp"

namespace ringside {
namespace {

using Row = std::vector<std::string>;

constexpr size_t kMostSettled = 20;  // of the changes that need no action, the latest that a table lists

bool is_open(const Change& change) { return change.state <= ChangeState::Unconfirmed; }

std::vector<const Change*> listed_changes(const History& history) {
  std::vector<const Change*> open;
  std::vector<const Change*> settled;
  for (const Change& change : history.changes) (is_open(change) ? open : settled).push_back(&change);
  std::ranges::stable_sort(settled, std::greater(), &Change::first);
  std::copy_n(settled.begin(), std::min(settled.size(), kMostSettled), std::back_inserter(open));
  return open;
}

Row change_heading() { return {"state", "kind", "first run", "change", "before us", "after us", "case"}; }

TextRows change_rows(const History& history) {
  TextRows rows;
  for (const Change* change : listed_changes(history)) {
    const bool of_time = change->is_of_time();
    rows.push_back(
        {std::string(name_of(change->state)), std::string(name_of(change->kind)),
         history.nights[change->first].name,
         of_time ? fmt::format("{:+.1f}%", 100 * (change->ratio() - 1)) : "-",
         of_time ? rate_text(change->before_us) : "-", of_time ? rate_text(change->after_us) : "-",
         change->detail.empty() ? change->id : fmt::format("{} ({})", change->id, change->detail)});
  }
  return rows;
}

// One change for each span of nights that an open change has, the span with the most changes first.
std::vector<const Change*> distinct_spans(const History& history) {
  constexpr size_t kMostSpans = 5;
  std::map<std::pair<size_t, size_t>, std::vector<const Change*>> by_span;
  for (const Change& change : history.changes) {
    if (is_open(change) && change.before < change.last)
      by_span[{change.before, change.last}].push_back(&change);
  }
  std::vector<const Change*> spans;
  for (const auto& entry : by_span) spans.push_back(entry.second[0]);
  std::ranges::stable_sort(spans, std::greater(), [&](const Change* c) {
    return by_span[{c->before, c->last}].size();
  });
  spans.resize(std::min(spans.size(), kMostSpans));
  return spans;
}

std::string span_title(const Change& change, const History& history) {
  return fmt::format(
      "From {} to {}, {}", history.nights[change.before].name, history.nights[change.last].name,
      change.differences.empty() ? "no recorded version, host or setting changed." : "these changed:");
}

std::string extent(const History& history) {
  return fmt::format("{}: {} from {} to {}, with {}.", history.path, counted(history.nights.size(), "run"),
                     history.nights.front().name, history.nights.back().name,
                     counted(history.series.size(), "case"));
}

std::string unlisted(const History& history) {
  const size_t more = history.changes.size() - listed_changes(history).size();
  return more == 0 ? "" : fmt::format("{} older changes need no action, and are only in the JSON.", more);
}

// A pass rules out less than the threshold suggests where the nights are noisy, so this says how much.
std::string sensitivity(const History& history) {
  std::vector<const Series*> judged;
  for (const Series& series : history.series) {
    if (!series.stretches.empty() && !series.is_gone) judged.push_back(&series);
  }
  if (judged.empty()) return {};
  std::ranges::sort(judged, {}, &Series::least_step);
  return fmt::format(
      "Once it is {} nights old, a step of {:.0f}% is found in the typical case, and one of {:.0f}% in the "
      "noisiest, {}.",
      kNightsToConfirm, 100 * judged[judged.size() / 2]->least_step, 100 * judged.back()->least_step,
      judged.back()->id);
}

}  // namespace

std::string history_headline(const History& history) {
  std::map<std::string, std::set<std::string>> cases;  // by what has happened to them
  for (const Change& change : history.changes) {
    const bool stands = change.state == ChangeState::Stands;
    if (stands) cases[change.is_of_time() ? "slower" : std::string(name_of(change.kind))].insert(change.id);
    if (change.state == ChangeState::Unconfirmed || change.state == ChangeState::Accepted)
      cases[std::string(name_of(change.state))].insert(change.id);
  }
  std::vector<std::string> parts;
  for (const char* what : {"failing", "slower", "vanished", "unconfirmed", "accepted"}) {
    if (cases.contains(what)) parts.push_back(fmt::format("{} {}, ", cases[what].size(), what));
  }
  if (parts.empty() && history.exit_code == ExitCode::Ok) parts.emplace_back("no slowdown stands, ");
  return fmt::format("{}: {}threshold {:g}%", history.outcome(), fmt::join(parts, ""),
                     100 * history.threshold);
}

std::string change_text(const Change& change, const History& history) {
  const std::string& night = history.nights[change.first].name;
  const std::string detail = change.detail.empty() ? "" : "; " + change.detail;
  if (!change.is_of_time()) return fmt::format("{} since {}{}", name_of(change.kind), night, detail);
  return fmt::format("{} of {:+.1f}% from {}, {} to {} us{}", name_of(change.kind),
                     100 * (change.ratio() - 1), night, rate_text(change.before_us),
                     rate_text(change.after_us), detail);
}

std::vector<std::string> history_summary(const History& history) {
  std::vector<std::string> sentences = texts_of(history.problems);
  for (const std::string& note : history.notes) sentences.push_back("note: " + note);
  if (std::ranges::count(history.changes, ChangeState::Unconfirmed, &Change::state) > 0)
    sentences.push_back(fmt::format(
        "not judged: an unconfirmed slowdown may be a bad night, until it has lasted {}", kNightsToConfirm));
  for (const std::string& gap : history.not_judged) sentences.push_back("not judged: " + gap);
  if (std::string text = sensitivity(history); !text.empty()) sentences.push_back(std::move(text));
  return sentences;
}

std::string history_to_table(const History& history) {
  std::string text = plain_text(extent(history)) + "\n\n";
  const auto line = [&](const std::string& words) { text += plain_text(words) + '\n'; };
  if (TextRows rows = change_rows(history); !rows.empty()) {
    rows.insert(rows.begin(), change_heading());
    text += aligned(rows);
  }
  for (const Change* change : distinct_spans(history)) {
    line(span_title(*change, history));
    for (const Difference& difference : change->differences) line("  " + difference_text(difference));
    line("");
  }
  if (const std::string more = unlisted(history); !more.empty()) line(more);
  for (const std::string& sentence : history_summary(history)) line(sentence);
  const auto can_be_accepted = [](const Change& c) {
    return c.state == ChangeState::Stands && c.kind != ChangeKind::Failing;
  };
  if (std::ranges::any_of(history.changes, can_be_accepted))
    line("To take changes as the new normal, add --accept with 'all', a first run or a case.");
  line(history_headline(history));
  return text;
}

std::string history_to_markdown(const History& history) {
  std::string text = fmt::format("### Ringside history {}\n", history_headline(history));
  const auto paragraph = [&](const std::string& words) {
    text += words.empty() ? "" : "\n" + markdown_text(words) + "\n";
  };
  paragraph(extent(history));
  text += markdown_table(change_heading(), "|---|---|---|--:|--:|--:|---|", change_rows(history));
  for (const Change* change : distinct_spans(history)) {
    paragraph(span_title(*change, history));
    TextRows rows;
    for (const Difference& difference : change->differences)
      rows.push_back({difference.name, difference.baseline, difference.candidate});
    text += markdown_table({"setting", "before", "after"}, "|---|---|---|", rows);
  }
  paragraph(unlisted(history));
  for (const std::string& sentence : history_summary(history)) paragraph(sentence);
  return text;
}

// Whatever makes the exit code other than 0 is a failure here, so that a CI page agrees with the job.
std::string history_to_junit(const History& history) {
  JunitSuite suite;
  for (const Finding& problem : history.problems)
    suite.fail({"runs", problem.subject, problem.message}, "problem");
  std::map<std::string_view, std::vector<const Change*>> by_case;  // the gravest first
  for (const Change& change : history.changes) by_case[change.id].push_back(&change);
  for (const Series& series : history.series) {
    const std::vector<const Change*>& changes = by_case[series.id];
    std::vector<std::string> lines;
    for (const Change* change : changes)
      lines.push_back(fmt::format("{}: {}", name_of(change->state), change_text(*change, history)));
    if (lines.empty()) lines.emplace_back(series.stretches.empty() ? "too few nights" : "no change");
    const CaseKey key(series.id);
    const std::string message = fmt::to_string(fmt::join(lines, ". "));
    const JunitSuite::Test test{key.op(), series.id, message};
    if (!changes.empty() && changes[0]->state == ChangeState::Stands) {
      suite.fail(test, name_of(changes[0]->kind));
    } else if (series.stretches.empty() || series.times_us.back() == 0) {
      suite.skip(test);
    } else {
      suite.pass(test);
    }
  }
  return suite.to_xml("ringside history", fmt::to_string(fmt::join(history_summary(history), " ")));
}

}  // namespace ringside
