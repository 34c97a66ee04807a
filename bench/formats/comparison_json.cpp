// comparison_output.hpp declares the function.
#include <fmt/format.h>

#include <cmath>

#include "bench/formats/comparison_output.hpp"
#include "bench/formats/escape.hpp"

namespace ringside {
namespace {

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
  return fmt::format(R"({{"id": {}, "launches": {}, "time_us": {}, "gb_s": {}}})", json_of(side.id),
                     side.launches, json_of(side.time_us), json_of(side.gb_s));
}

std::string json_of(const CaseComparison& c) {
  return fmt::format(
      R"({{"id": {}, "verdict": "{}", "ratio": {}, "interval": {}, "baseline": {}, "candidate": {}, )"
      R"("phase": {}, "kernel": {}, "detail": {}}})",
      json_of(c.id()), name_of(c.verdict), c.ratio ? json_of(c.ratio->estimate) : "null",
      c.ratio ? json_of(c.ratio->interval) : "null", json_of(c.baseline), json_of(c.candidate),
      json_of(c.phase), json_of(c.kernel), json_of(c.detail));
}

std::string json_of(const LinkComparison& link) {
  return fmt::format(R"({{"what": {}, "unit": {}, "baseline": {}, "candidate": {}, "ratio": {}}})",
                     json_of(link.what), json_of(link.unit), json_of(link.baseline), json_of(link.candidate),
                     json_of(link.ratio));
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

std::string comparison_to_json(const Comparison& c) {
  return fmt::format(
      R"({{"schema": 1, "verdict": "{}", "exit_code": {}, "threshold": {}, "launches_needed": {},
"baseline": {},
"candidate": {},
"ignored_axes": {},
"suggested_axes": {},
"overall_ratio": {},
"ruled_out": {},
"problems": {},
"differences": {},
"notes": {},
"choices": {},
"links": {},
"cases": {}}}
)",
      c.outcome(), static_cast<int>(c.exit_code), json_of(c.options.threshold), c.launches_needed,
      json_of(c.baseline), json_of(c.candidate), json_of(c.options.ignored_axes), json_of(c.suggested_axes),
      json_of(c.overall_ratio), json_of(c.ruled_out), json_of(c.problems), json_of(c.differences),
      json_of(c.notes), json_of(c.choices), json_of(c.links), json_of(c.cases));
}

}  // namespace ringside
