#include "bench/formats/comparison_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "bench/formats/escape.hpp"
#include "bench/formats/junit.hpp"
#include "bench/model/case_key.hpp"

namespace ringside {
namespace {

using Row = std::vector<std::string>;

std::string number_text(const std::optional<double>& value) { return value ? rate_text(*value) : "-"; }
std::string ratio_text(const std::optional<double>& ratio) {
  return ratio ? fmt::format("{:.3f}", *ratio) : "-";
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

std::string time_text(const CaseSide& side) {
  return side.time_us ? fmt::format("{:.2f}", *side.time_us) : "-";
}
std::string estimate_text(const CaseComparison& c) { return c.ratio ? ratio_text(c.ratio->estimate) : "-"; }

std::string interval_text(const CaseComparison& c) {
  const auto interval = c.ratio.value_or(Ratio{}).interval;
  return interval ? fmt::format("{:.3f} to {:.3f}", interval->low, interval->high) : "-";
}

// The last two columns are the case and its note. Side by side, the bandwidths come before those.
Row case_heading(const Comparison& comparison) {
  Row row{"verdict", "baseline us", "candidate us", "ratio", "95% interval", "case", "note"};
  if (comparison.options.side_by_side) row.insert(row.end() - 2, {"baseline GB/s", "candidate GB/s"});
  return row;
}

Row row_of(const CaseComparison& c, const Comparison& comparison) {
  Row row{std::string(name_of(c.verdict)),
          time_text(c.baseline),
          time_text(c.candidate),
          estimate_text(c),
          interval_text(c),
          case_name(c),
          note_of(c)};
  if (comparison.options.side_by_side)
    row.insert(row.end() - 2, {number_text(c.baseline.gb_s), number_text(c.candidate.gb_s)});
  return row;
}

Row link_heading() { return {"baseline", "candidate", "unit", "ratio", "figure"}; }

TextRows link_rows(const Comparison& comparison) {
  TextRows rows;
  for (const LinkComparison& link : comparison.links)
    rows.push_back({number_text(link.baseline), number_text(link.candidate), link.unit,
                    ratio_text(link.ratio), link.what});
  return rows;
}

Row row_of(const Difference& difference) {
  const auto shown = [](const std::string& value) { return value.empty() ? "(none)" : value; };
  return {difference.name, shown(difference.baseline), shown(difference.candidate)};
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

std::string headline(const Comparison& comparison) {
  std::vector<std::string> parts = comparison_counts(comparison);
  parts.push_back(fmt::format("threshold {:g}%", 100 * comparison.options.threshold));
  return fmt::format("{}: {}", comparison.outcome(), fmt::join(parts, ", "));
}

std::string overall(const Comparison& comparison, double ratio) {
  std::vector<double> ratios;
  for (const CaseComparison& c : comparison.cases) {
    if (c.ratio && !c.is_job) ratios.push_back(c.ratio->estimate);
  }
  const std::string text = fmt::format("Overall ratio {:.3f}, the geometric mean over ", ratio);
  if (ratios.empty()) return text + "the typical pair of each kind of path.";
  return text + fmt::format("{}, from {:.3f} to {:.3f}.", counted(ratios.size(), "case"),
                            std::ranges::min(ratios), std::ranges::max(ratios));
}

std::string cases_to_table(const Comparison& comparison) {
  size_t width = 13;
  for (const CaseComparison& c : comparison.cases) width = std::max(width, name_of(c.verdict).size());
  const auto line = [&](const Row& row) {
    const std::string rates =
        comparison.options.side_by_side ? fmt::format("{:>13} {:>14}  ", row[5], row[6]) : "";
    return fmt::format("{:{}} {:>12} {:>12} {:>7}  {:16} {}{}\n", row[0], width, row[1], row[2], row[3],
                       row[4], rates, plain_text(row.rbegin()[1]));
  };
  std::string text = line(case_heading(comparison));
  for (const CaseComparison& c : comparison.cases) {
    if (!is_listed(c, comparison)) continue;
    const Row row = row_of(c, comparison);
    text += line(row);
    // The problems below say why a case is inconclusive for want of launches; once is enough.
    if (!row.back().empty() && !c.only_lacks_launches)
      text += fmt::format("{:{}} {}\n", "", width, plain_text(row.back()));
  }
  return text;
}

std::string links_to_table(const Comparison& comparison) {
  TextRows rows = link_rows(comparison);
  rows.insert(rows.begin(), link_heading());
  const std::string text = aligned(rows);
  return text.substr(0, text.size() - 1);
}

std::string sides(const Comparison& comparison) {
  const auto side = [](const Comparison::Side& s) {
    return fmt::format("{} ({} launch{})", s.path, s.launches, s.launches == 1 ? "" : "es");
  };
  return fmt::format("Baseline {}, candidate {}. A ratio above 1 is slower.", side(comparison.baseline),
                     side(comparison.candidate));
}

}  // namespace

std::string difference_text(const Difference& difference) {
  const Row row = row_of(difference);
  return fmt::format("{}: {} -> {}", row[0], row[1], row[2]);
}

std::vector<std::string> comparison_counts(const Comparison& comparison) {
  std::map<CaseVerdict, size_t> counts;
  for (const CaseComparison& c : comparison.cases) ++counts[c.verdict];
  std::vector<std::string> parts;
  for (const auto& [verdict, count] : counts) parts.push_back(fmt::format("{} {}", count, name_of(verdict)));
  if (comparison.failed_directions > 0)
    parts.push_back(counted(comparison.failed_directions, "direction") + " failed");
  return parts;
}

std::vector<std::string> comparison_summary(const Comparison& comparison) {
  std::vector<std::string> sentences;
  for (const std::string& note : comparison.notes) sentences.push_back("Note: " + note + ".");
  if (!comparison.options.side_by_side) {
    sentences.push_back(ruled_out(comparison));
    return sentences;
  }
  if (!comparison.suggested_axes.empty())
    sentences.push_back(fmt::format("Some cases have no partner; --ignore {} would match more of them.",
                                    fmt::join(comparison.suggested_axes, ",")));
  if (comparison.overall_ratio) sentences.push_back(overall(comparison, *comparison.overall_ratio));
  sentences.insert(sentences.end(), comparison.choices.begin(), comparison.choices.end());
  return sentences;
}

std::string comparison_to_table(const Comparison& comparison) {
  std::string text = plain_text(sides(comparison)) + "\n\n" +
                     (comparison.links.empty() ? cases_to_table(comparison) : links_to_table(comparison));
  if (!comparison.differences.empty()) text += "\nThe two sides differ in:\n";
  for (const Difference& difference : comparison.differences)
    text += "  " + plain_text(difference_text(difference)) + "\n";
  text += "\n";
  for (const Finding& problem : comparison.problems) text += plain_text(problem.text()) + "\n";
  for (const std::string& sentence : comparison_summary(comparison)) text += plain_text(sentence) + "\n";
  return text + headline(comparison) + "\n";
}

std::string comparison_to_markdown(const Comparison& comparison) {
  const char* alignment = comparison.options.side_by_side ? "|---|--:|--:|--:|---|--:|--:|---|---|"
                                                          : "|---|--:|--:|--:|---|---|---|";
  std::vector<Row> problems;
  std::vector<Row> differences;
  std::vector<Row> notable;
  std::vector<Row> quiet;
  for (const Finding& problem : comparison.problems) problems.push_back({problem.subject, problem.message});
  for (const Difference& difference : comparison.differences) differences.push_back(row_of(difference));
  for (const CaseComparison& c : comparison.cases) {
    if (!is_listed(c, comparison)) continue;
    (c.verdict < CaseVerdict::Same || comparison.options.side_by_side ? notable : quiet)
        .push_back(row_of(c, comparison));
  }
  std::string text =
      fmt::format("### Ringside {}\n\n{}\n", headline(comparison), markdown_text(sides(comparison)));
  for (const std::string& sentence : comparison_summary(comparison))
    text += "\n" + markdown_text(sentence) + "\n";
  text += markdown_table({"problem", "detail"}, "|---|---|", problems) +
          markdown_table(case_heading(comparison), alignment, notable) +
          markdown_table(link_heading(), "|--:|--:|---|--:|---|", link_rows(comparison)) +
          markdown_table({"differs", "baseline", "candidate"}, "|---|---|---|", differences);
  if (quiet.empty()) return text;
  return text + fmt::format("\n<details><summary>Other cases: {}</summary>\n{}\n</details>\n", quiet.size(),
                            markdown_table(case_heading(comparison), alignment, quiet));
}

// Whatever makes the exit code other than 0 is a failure here, so that a CI page agrees with the job.
std::string comparison_to_junit(const Comparison& comparison) {
  JunitSuite suite;
  for (const Finding& problem : comparison.problems)
    suite.fail({"launches", problem.subject, problem.message}, "problem");
  for (const CaseComparison& c : comparison.cases) {
    std::string message(name_of(c.verdict));
    if (c.ratio) {
      message += fmt::format(": {} us to {} us, ratio {} ({})", time_text(c.baseline), time_text(c.candidate),
                             estimate_text(c), interval_text(c));
    }
    if (const std::string note = note_of(c); !note.empty()) message += "; " + note;
    const CaseKey key(c.id());
    const std::string name = case_name(c);
    const JunitSuite::Test test{key.op(), name, message};
    if (c.exit_code != ExitCode::Ok) {
      suite.fail(test, name_of(c.verdict));
    } else if (c.ratio) {
      suite.pass(test);
    } else {
      suite.skip(test);
    }
  }
  for (const Row& row : link_rows(comparison))
    suite.pass({"links", row[4], fmt::format("{} to {} {}, ratio {}", row[0], row[1], row[2], row[3])});
  return suite.to_xml("ringside compare", fmt::to_string(fmt::join(comparison_summary(comparison), " ")));
}

}  // namespace ringside
