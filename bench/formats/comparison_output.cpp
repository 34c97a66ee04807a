#include "bench/formats/comparison_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "bench/formats/escape.hpp"
#include "bench/model/case_key.hpp"

namespace ringside {
namespace {

using Row = std::vector<std::string>;

Row case_heading() {
  return {"verdict", "baseline us", "candidate us", "ratio", "95% interval", "case", "note"};
}

// Side by side, the two often cover different ground, and what only one has would bury the ratios.
bool is_listed(const CaseComparison& c, const Comparison& comparison) {
  const bool on_both_sides = !c.baseline.id.empty() && !c.candidate.id.empty();
  return !comparison.options.side_by_side || on_both_sides || c.exit_code != ExitCode::Ok;
}

std::string case_name(const CaseComparison& c) {
  if (c.candidate.id.empty() || c.candidate.id == c.id()) return c.id();
  // Side by side: the baseline's id, then the parts of the candidate's that it does not have.
  CaseKey rest(c.candidate.id);
  for (const CaseKey::Part& known : CaseKey(c.id()).parts) std::erase(rest.parts, known);
  return fmt::format("{} vs {}", c.id(), rest.parts.empty() ? c.candidate.id : rest.text());
}

std::string note_of(const CaseComparison& c) {
  std::vector<std::string> notes;
  const auto add = [&](const char* kind, const std::optional<Growth>& part) {
    if (part)
      notes.push_back(fmt::format("{} {} grew from {:.2f} to {:.2f} us", kind, part->name, part->baseline_us,
                                  part->candidate_us));
  };
  add("phase", c.phase);
  add("kernel", c.kernel);
  if (!c.detail.empty()) notes.push_back(c.detail);
  return fmt::format("{}", fmt::join(notes, "; "));
}

Row row_of(const CaseComparison& c) {
  const auto time = [](const CaseSide& side) {
    return side.time_us ? fmt::format("{:.2f}", *side.time_us) : "-";
  };
  const auto [estimate, interval] = c.ratio.value_or(Ratio{});
  return {std::string(name_of(c.verdict)),
          time(c.baseline),
          time(c.candidate),
          c.ratio ? fmt::format("{:.3f}", estimate) : "-",
          interval ? fmt::format("{:.3f} to {:.3f}", interval->low, interval->high) : "-",
          case_name(c),
          note_of(c)};
}

Row row_of(const Difference& difference) {
  const auto shown = [](const std::string& value) { return value.empty() ? "(none)" : value; };
  return {difference.name, shown(difference.baseline), shown(difference.candidate)};
}

std::string headline(const Comparison& comparison) {
  std::map<CaseVerdict, size_t> counts;
  for (const CaseComparison& c : comparison.cases) ++counts[c.verdict];
  std::string text = fmt::format("{}: ", comparison.outcome());
  for (const auto& [verdict, count] : counts) text += fmt::format("{} {}, ", count, name_of(verdict));
  return text + fmt::format("threshold {:g}%", 100 * comparison.options.threshold);
}

// A pass rules out less than the threshold suggests, so every form of the gate's output says how much.
std::string ruled_out(const Comparison& comparison) {
  const RuledOut& r = comparison.ruled_out;
  const size_t all = comparison.cases.size();
  std::string text = "No slowdown is ruled out.";
  if (r.cases > 0) {
    text = fmt::format("A slowdown of {:g}% or more, twice the threshold, is ruled out for {} of {} cases.",
                       100 * r.slowdown, r.cases, all);
    if (r.largest_possible > 0)
      text += fmt::format(" One of up to {:.1f}% remains possible, in {}.",
                          std::ceil(1000 * r.largest_possible) / 10, r.largest_in);
  }
  if (r.untested_cases > 0)
    text += fmt::format(" {} of {} cases passed by the ratio alone, with no test.", r.untested_cases, all);
  return text;
}

std::string sides(const Comparison& comparison) {
  const auto side = [](const Comparison::Side& s) {
    return fmt::format("{} ({} launch{})", s.path, s.launches, s.launches == 1 ? "" : "es");
  };
  return fmt::format("Baseline {}, candidate {}. A ratio above 1 is slower.", side(comparison.baseline),
                     side(comparison.candidate));
}

std::string markdown_table(const Row& heading, std::string_view alignment, const std::vector<Row>& rows) {
  if (rows.empty()) return {};
  std::string text = fmt::format("\n| {} |\n{}\n", fmt::join(heading, " | "), alignment);
  for (const Row& row : rows) {
    for (const std::string& cell : row) text += fmt::format("| {} ", markdown_text(cell));
    text += "|\n";
  }
  return text;
}

std::string json_of(double value) { return std::isfinite(value) ? fmt::format("{:.7g}", value) : "null"; }
std::string json_of(const std::string& text) { return json_string(text); }
std::string json_of(const Ratio::Interval& i) {
  return fmt::format("[{}, {}]", json_of(i.low), json_of(i.high));
}

std::string json_of(const Growth& growth) {
  return fmt::format(R"({{"name": {}, "baseline_us": {}, "candidate_us": {}}})", json_of(growth.name),
                     json_of(growth.baseline_us), json_of(growth.candidate_us));
}

template <class T>
std::string json_of(const std::optional<T>& value) {
  return value ? json_of(*value) : "null";
}

std::string json_of(const CaseSide& side) {
  if (side.id.empty()) return "null";
  return fmt::format(R"({{"id": {}, "launches": {}, "time_us": {}}})", json_of(side.id), side.launches,
                     json_of(side.time_us));
}

std::string json_of(const CaseComparison& c) {
  return fmt::format(
      R"({{"id": {}, "verdict": "{}", "ratio": {}, "interval": {}, "baseline": {}, "candidate": {}, )"
      R"("phase": {}, "kernel": {}, "detail": {}}})",
      json_of(c.id()), name_of(c.verdict), c.ratio ? json_of(c.ratio->estimate) : "null",
      c.ratio ? json_of(c.ratio->interval) : "null", json_of(c.baseline), json_of(c.candidate),
      json_of(c.phase), json_of(c.kernel), json_of(c.detail));
}

std::string json_of(const Difference& difference) {
  return fmt::format(R"({{"name": {}, "baseline": {}, "candidate": {}}})", json_of(difference.name),
                     json_of(difference.baseline), json_of(difference.candidate));
}

std::string json_of(const Finding& problem) {
  return fmt::format(R"({{"subject": {}, "message": {}}})", json_of(problem.subject),
                     json_of(problem.message));
}

std::string json_of(const RuledOut& r) {
  const auto if_any = [&](const auto& value) { return r.cases > 0 ? json_of(value) : "null"; };
  return fmt::format(
      R"({{"cases": {}, "slowdown": {}, "largest_possible": {}, "largest_in": {}, "untested_cases": {}}})",
      r.cases, if_any(r.slowdown), if_any(r.largest_possible), if_any(r.largest_in), r.untested_cases);
}

std::string json_of(const Comparison::Side& side) {
  return fmt::format(R"({{"path": {}, "launches": {}}})", json_of(side.path), side.launches);
}

template <class T>
std::string json_of(const std::vector<T>& values) {
  std::string text = "[";
  for (const T& value : values) text += (text.size() == 1 ? "\n" : ",\n") + json_of(value);
  return text + "]";
}

}  // namespace

std::string comparison_to_table(const Comparison& comparison) {
  size_t width = 13;
  for (const CaseComparison& c : comparison.cases) width = std::max(width, name_of(c.verdict).size());
  const auto line = [&](const Row& row) {
    return fmt::format("{:{}} {:>12} {:>12} {:>7}  {:16} {}\n", row[0], width, row[1], row[2], row[3], row[4],
                       plain_text(row[5]));
  };
  std::string text = plain_text(sides(comparison)) + "\n\n" + line(case_heading());
  for (const CaseComparison& c : comparison.cases) {
    if (!is_listed(c, comparison)) continue;
    const Row row = row_of(c);
    text += line(row);
    // The problems below say why a case is inconclusive for want of launches; once is enough.
    if (!row[6].empty() && !c.only_lacks_launches)
      text += fmt::format("{:{}} {}\n", "", width, plain_text(row[6]));
  }
  if (!comparison.differences.empty()) text += "\nThe two sides differ in:\n";
  for (const Difference& difference : comparison.differences) {
    const Row row = row_of(difference);
    text += plain_text(fmt::format("  {}: {} -> {}", row[0], row[1], row[2])) + "\n";
  }
  text += "\n";
  for (const Finding& problem : comparison.problems) text += plain_text(problem.text()) + "\n";
  if (!comparison.options.side_by_side) text += plain_text(ruled_out(comparison)) + "\n";
  return text + headline(comparison) + "\n";
}

std::string comparison_to_markdown(const Comparison& comparison) {
  constexpr std::string_view kAlignment = "|---|--:|--:|--:|---|---|---|";
  std::vector<Row> problems;
  std::vector<Row> differences;
  std::vector<Row> notable;
  std::vector<Row> quiet;
  for (const Finding& problem : comparison.problems) problems.push_back({problem.subject, problem.message});
  for (const Difference& difference : comparison.differences) differences.push_back(row_of(difference));
  for (const CaseComparison& c : comparison.cases) {
    if (!is_listed(c, comparison)) continue;
    (c.verdict < CaseVerdict::Same || comparison.options.side_by_side ? notable : quiet).push_back(row_of(c));
  }
  std::string text =
      fmt::format("### Ringside {}\n\n{}\n", headline(comparison), markdown_text(sides(comparison))) +
      (comparison.options.side_by_side ? "" : fmt::format("\n{}\n", markdown_text(ruled_out(comparison)))) +
      markdown_table({"problem", "detail"}, "|---|---|", problems) +
      markdown_table(case_heading(), kAlignment, notable) +
      markdown_table({"differs", "baseline", "candidate"}, "|---|---|---|", differences);
  if (quiet.empty()) return text;
  return text + fmt::format("\n<details><summary>Other cases: {}</summary>\n{}\n</details>\n", quiet.size(),
                            markdown_table(case_heading(), kAlignment, quiet));
}

// Whatever makes the exit code other than 0 is a failure here, so that a CI page agrees with the job.
std::string comparison_to_junit(const Comparison& comparison) {
  std::string body;
  size_t tests = 0;
  size_t failures = 0;
  size_t skips = 0;
  const auto add = [&](std::string_view group, std::string_view name, const std::string& inside) {
    ++tests;
    body += fmt::format("<testcase classname=\"ringside.{}\" name=\"{}\">{}</testcase>\n", xml_text(group),
                        xml_text(name), inside);
  };
  const auto failure = [&](std::string_view type, std::string_view message) {
    ++failures;
    return fmt::format(R"(<failure type="{}" message="{}"/>)", type, xml_text(message));
  };
  for (const Finding& problem : comparison.problems) {
    if (problem.exit_code != ExitCode::Ok)
      add("launches", problem.subject, failure("problem", problem.message));
  }
  for (const CaseComparison& c : comparison.cases) {
    const Row row = row_of(c);
    std::string message = row[0];
    if (c.ratio) message += fmt::format(": {} us to {} us, ratio {} ({})", row[1], row[2], row[3], row[4]);
    if (!row[6].empty()) message += "; " + row[6];
    std::string inside = fmt::format("<system-out>{}</system-out>", xml_text(message));
    if (c.exit_code != ExitCode::Ok) {
      inside = failure(row[0], message);
    } else if (!c.ratio) {
      ++skips;
      inside = fmt::format(R"(<skipped message="{}"/>)", xml_text(message));
    }
    add(CaseKey(c.id()).op(), row[5], inside);
  }
  if (!comparison.options.side_by_side)
    body += fmt::format("<system-out>{}</system-out>\n", xml_text(ruled_out(comparison)));
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "<testsuite name=\"ringside compare\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\">\n{}"
      "</testsuite>\n</testsuites>\n",
      tests, failures, skips, body);
}

std::string comparison_to_json(const Comparison& c) {
  return fmt::format(
      R"({{"schema": 1, "verdict": "{}", "exit_code": {}, "threshold": {}, "launches_needed": {},
"baseline": {},
"candidate": {},
"ignored_axes": {},
"ruled_out": {},
"problems": {},
"differences": {},
"cases": {}}}
)",
      c.outcome(), static_cast<int>(c.exit_code), json_of(c.options.threshold), c.launches_needed,
      json_of(c.baseline), json_of(c.candidate), json_of(c.options.ignored_axes), json_of(c.ruled_out),
      json_of(c.problems), json_of(c.differences), json_of(c.cases));
}

}  // namespace ringside
