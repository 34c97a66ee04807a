#include "bench/formats/html/answers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/formats/comparison_output.hpp"
#include "bench/formats/history/history_output.hpp"
#include "bench/formats/step_output.hpp"

namespace ringside {
namespace {

constexpr size_t kFew = 3;

// The first few, and then a count of the rest.
void add_few(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  std::copy_n(more.begin(), std::min(kFew, more.size()), std::back_inserter(lines));
  if (more.size() > kFew) lines.back() += fmt::format(" (and {} more)", more.size() - kFew);
}

void add_differences(Answer& answer, const std::string& lead, const std::vector<Difference>& differences) {
  constexpr size_t kLongest = 160;  // a list of hosts may be far longer, and the page has it whole
  std::vector<std::string> texts;
  for (const Difference& difference : differences) {
    const std::string text = difference_text(difference);
    texts.push_back(text.size() > kLongest ? difference.name : text);
  }
  std::vector<std::string> few;
  add_few(few, texts);
  if (!few.empty()) answer.figures.push_back(fmt::format("{}: {}", lead, fmt::join(few, "; ")));
}

// Those that have an expected figure, the furthest short first.
std::vector<std::string> judged_figures(const Diagnosis& diagnosis) {
  std::multimap<double, std::string> by_share;
  for (const Figure& figure : diagnosis.figures) {
    if (!figure.leads || !figure.expected) continue;
    const double share = figure.measured / *figure.expected;
    by_share.emplace(share, fmt::format("{}: {} {}, {:.0f}% of the {} that {} should give", figure.what,
                                        rate_text(figure.measured), figure.unit, 100 * share,
                                        rate_text(*figure.expected), figure.limit));
  }
  std::vector<std::string> lines;
  for (const auto& entry : by_share) lines.push_back(entry.second);
  return lines;
}

// Each kind of pair's typical figure, or each operation's best.
std::vector<std::string> plain_figures(const ShownRun& run, const Diagnosis& diagnosis) {
  std::vector<std::string> lines;
  for (const TestVerdict& test : diagnosis.tests)
    lines.push_back(fmt::format("{}: typically {} over {}", test.heading(), test.with_unit(test.typical),
                                counted(test.pairs, "pair")));
  const auto rate_of = [](const CaseResult* result) { return result->metrics.get("busbw_gb_s").value_or(0); };
  std::map<std::string, const CaseResult*> best;
  for (const CaseResult& result : run.report.cases) {
    const CaseResult*& known = best.try_emplace(field_text(result.params, "op"), &result).first->second;
    if (rate_of(&result) > rate_of(known)) known = &result;
  }
  for (const auto& [op, result] : best) {
    if (rate_of(result) > 0)
      lines.push_back(fmt::format("{} reaches a bus bandwidth of {} GB/s, in {}", op,
                                  rate_text(rate_of(result)), result->id));
  }
  return lines;
}

std::vector<std::string> failures_of(const Report& report) {
  std::vector<std::string> lines;
  for (const CaseResult& result : report.cases) {
    if (has_failed(result))
      lines.push_back(fmt::format("{}: {}: {}", result.id, name_of(result.status), result.reason));
  }
  return lines;
}

Answer answer_of(const ShownRun& run, const Diagnosis& diagnosis, bool is_alone) {
  const Report& report = run.report;
  Answer answer{diagnosis.verdict == Verdict::Healthy ? Tone::Good : Tone::Doubtful, run.label,
                std::string(name_of(diagnosis.verdict))};
  if (diagnosis.verdict == Verdict::Inconclusive)
    answer.verdict += ": no fault was found, but too little could be judged";
  if (diagnosis.verdict == Verdict::Healthy && !diagnosis.not_judged.empty())
    answer.verdict += " in what was judged";
  std::vector<std::string> suspects;
  for (const Suspect& suspect : diagnosis.suspects)
    suspects.push_back(fmt::format("{} {}: {}", name_of(suspect.kind), suspect.name(),
                                   suspect.evidence.empty() ? "" : suspect.evidence[0]));
  if (!suspects.empty()) {
    answer.tone = Tone::Bad;
    answer.verdict +=
        fmt::format(": {} {}{}", name_of(diagnosis.suspects[0].kind), diagnosis.suspects[0].name(),
                    suspects.size() > 1 ? fmt::format(", and {} more", suspects.size() - 1) : "");
  }
  const std::vector<std::string> failures = failures_of(report);
  if (!failures.empty() || report.status != RunStatus::Ok) {
    const std::string what = failures.empty() ? fmt::format("the run's status is {}", name_of(report.status))
                                              : counted(failures.size(), "case") + " failed";
    answer.verdict = suspects.empty() ? what : what + "; " + answer.verdict;
    answer.tone = Tone::Bad;
  }
  add_few(answer.figures, failures);
  add_few(answer.figures, suspects);
  if (const std::optional<StepInfo>& step = report.run.step) {
    for (const StepCost& cost : step_costs(report))
      answer.figures.push_back(fmt::format("{}: {}", cost.key.text(), step_verdict(cost, *step)));
    answer.notes.push_back(step_heading(*step));
    for (const std::string& part : step->left_out) answer.notes.push_back("left out of the step: " + part);
  } else if (is_alone) {
    const std::vector<std::string> judged = judged_figures(diagnosis);
    add_few(answer.figures, judged.empty() ? plain_figures(run, diagnosis) : judged);
  }
  if (!diagnosis.exclude.empty())
    answer.notes.push_back(fmt::format("exclude: {}", fmt::join(diagnosis.exclude, ", ")));
  for (const TestVerdict& test : diagnosis.tests) {
    if (!test.reason.empty()) answer.notes.push_back(test.heading() + ": " + test.reason);
  }
  for (const std::string& note : diagnosis.notes) answer.notes.push_back("note: " + note);
  for (const std::string& gap : diagnosis.not_judged) answer.notes.push_back("not judged: " + gap);
  return answer;
}

std::string change_words(double ratio) {
  return ratio >= 1 ? fmt::format("{:.1f}% slower", 100 * (ratio - 1))
                    : fmt::format("{:.1f}% less time", 100 * (1 - ratio));
}

// The cases that are not the same: failures, and then by their ratio.
std::vector<std::string> notable_cases(const Comparison& comparison) {
  std::multimap<std::pair<CaseVerdict, double>, std::string> by_gravity;
  for (const CaseComparison& c : comparison.cases) {
    if (c.verdict > CaseVerdict::Faster) continue;
    const double ratio = c.ratio.value_or(Ratio{1}).estimate;
    const std::string what = c.verdict >= CaseVerdict::Slower
                                 ? fmt::format("{}, from {} to {} us", change_words(ratio),
                                               rate_text(c.baseline.time_us.value_or(0)),
                                               rate_text(c.candidate.time_us.value_or(0)))
                                 : fmt::format("{}: {}", name_of(c.verdict), c.detail);
    by_gravity.emplace(std::pair(c.verdict, -std::abs(std::log(ratio))), c.id() + ": " + what);
  }
  std::vector<std::string> lines;
  for (const auto& entry : by_gravity) lines.push_back(entry.second);
  for (const LinkComparison& link : comparison.links) {
    const auto shown = [](std::optional<double> value) { return value ? rate_text(*value) : "none"; };
    lines.push_back(fmt::format("{}: from {} to {} {}", link.what, shown(link.baseline),
                                shown(link.candidate), link.unit));
  }
  return lines;
}

Answer answer_of(const Comparison& comparison) {
  Answer answer{.subject = fmt::format("{} against {}", comparison.candidate.path, comparison.baseline.path)};
  const std::vector<std::string> parts = comparison_counts(comparison);
  if (!comparison.options.side_by_side) answer.verdict = fmt::format("{}: ", comparison.outcome());
  answer.verdict += fmt::to_string(fmt::join(parts, ", "));
  if (comparison.overall_ratio)
    answer.verdict +=
        fmt::format("{}{} overall", parts.empty() ? "" : "; ", change_words(*comparison.overall_ratio));

  const bool is_worse = (!comparison.cases.empty() && comparison.cases[0].verdict <= CaseVerdict::Slower) ||
                        comparison.failed_directions > 0 ||
                        comparison.overall_ratio > 1 + comparison.options.threshold;
  if (is_worse || comparison.outcome() == "fail") {
    answer.tone = Tone::Bad;
  } else if (comparison.outcome() != "pass") {
    answer.tone = Tone::Doubtful;
  }
  add_few(answer.figures, comparison.choices);
  add_few(answer.figures, notable_cases(comparison));
  add_differences(answer, "They differ in", comparison.differences);
  answer.notes = texts_of(comparison.problems);
  if (!comparison.options.ignored_axes.empty())
    answer.notes.push_back(fmt::format("Cases are matched without regard to {}.",
                                       fmt::join(comparison.options.ignored_axes, " and ")));
  for (const std::string& sentence : comparison_summary(comparison)) {
    if (std::ranges::count(answer.figures, sentence) == 0) answer.notes.push_back(sentence);
  }
  return answer;
}

Answer answer_of(const History& history) {
  Answer answer{history.exit_code == ExitCode::Finding ? Tone::Bad : Tone::Doubtful,
                fmt::format("{} to {}", counted(history.nights.size(), "run"), history.nights.back().name),
                history_headline(history),
                {},
                history_summary(history)};
  std::vector<std::string> open;
  for (const Change& change : history.changes) {
    if (change.state > ChangeState::Unconfirmed) break;
    open.push_back(fmt::format("{}: {}{}", change.id,
                               change.state == ChangeState::Stands ? "" : "unconfirmed ",
                               change_text(change, history)));
  }
  add_few(answer.figures, texts_of(history.problems));
  answer.notes.erase(answer.notes.begin(), answer.notes.begin() + std::ssize(history.problems));
  add_few(answer.figures, open);
  if (!open.empty())
    add_differences(answer, "Changed with the first of these", history.changes[0].differences);
  // Wrong data is grave even when it does not come again.
  const size_t wrong = std::ranges::count(history.nights, RunStatus::WrongData, &Night::status);
  if (wrong > 0) answer.verdict += fmt::format("; {} had wrong data", counted(wrong, "run"));
  if (open.empty() && wrong == 0 && history.exit_code == ExitCode::Ok) answer.tone = Tone::Good;
  return answer;
}

}  // namespace

std::vector<Answer> answers_of(const Page& page) {
  std::vector<Answer> answers;
  const bool is_long = page.history && page.history->nights.size() >= kLeastNights;
  if (is_long) answers.push_back(answer_of(*page.history));
  if (page.comparison) answers.push_back(answer_of(*page.comparison));
  if (page.history && !is_long) answers.push_back(answer_of(*page.history));
  const bool is_alone = answers.empty();
  for (const ShownRun& run : page.runs) {
    if (run.diagnosis) answers.push_back(answer_of(run, *run.diagnosis, is_alone));
  }
  std::stable_partition(answers.begin(), answers.end(),
                        [](const Answer& answer) { return answer.tone == Tone::Bad; });
  return answers;
}

}  // namespace ringside
