#include "bench/formats/cluster/outcome_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "bench/formats/bare_number.hpp"
#include "bench/formats/cluster/heading.hpp"
#include "bench/model/errors.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

std::optional<OutcomeKind> kind_of(const Heading& heading) {
  if (heading.has_word({"expected", "allowed", "limit", "threshold"})) return {};
  if (heading.words().empty() ||
      heading.has_word({"std", "stddev", "rate", "pct", "percent", "margin", "file", "log", "path"}))
    return OutcomeKind::Unknown;
  const std::string& last_word = heading.words().back();
  if (last_word == "ok") return OutcomeKind::Passed;
  if (last_word == "rc") return OutcomeKind::Faults;
  if (heading.ends_with({"status"}) || heading.is({"state", "jobstate"})) return OutcomeKind::Status;
  if (heading.ends_with({"passed", "success", "succeeded", "healthy"}) && !heading.ends_with({"unhealthy"}))
    return OutcomeKind::Passed;
  if (heading.has_word({"bw", "bandwidth", "latency"})) return OutcomeKind::Unknown;  // it may hold a figure
  if (heading.ends_with({"result", "outcome", "verdict"}) ||
      heading.is({"passfail", "health", "check", "validation", "verification"}))
    return OutcomeKind::Result;
  if (heading.is({"isok", "pass", "valid", "isvalid", "correct", "verified"})) return OutcomeKind::Passed;
  if (heading.has_word({"wrong", "error", "errors", "err", "errs", "fail", "failed", "failure", "failures",
                        "mismatch", "mismatches", "timeouts", "unhealthy"}) ||
      heading.ends_with({"wrong", "errors", "exitcode", "returncode", "retcode", "errorcode", "timedout"}) ||
      heading.is({"exit", "ret", "retval", "outofbounds", "outofboundsvalues"}))
    return OutcomeKind::Faults;
  return OutcomeKind::Unknown;
}

// There are too many ways to say that a job went wrong, so any other word is a failure.
bool says_sound(const std::string& cell) {
  const size_t last = cell.find_last_not_of(".!");
  const std::string word = last == std::string::npos ? cell : cell.substr(0, last + 1);
  return is_one_of(word, {"", "ok", "pass", "passed", "success", "successful", "succeeded", "complete",
                          "completed", "done", "finished", "good", "healthy", "valid", "correct", "0:0"});
}

bool says_yes(const std::string& cell) { return is_one_of(cell, {"true", "yes", "y"}); }

}  // namespace

bool is_one_of(const std::string& cell, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), canonical_name(cell)) != words.end();
}

bool says_failed(const std::string& cell) {
  return is_one_of(cell,
                   {"fail", "failed", "failure", "error", "timeout", "timed out", "timed_out", "wrong_data"});
}

std::vector<OutcomeColumn> find_outcome_columns(const std::vector<std::string>& headings) {
  std::vector<OutcomeColumn> columns;
  for (int place = 0; place < std::ssize(headings); ++place) {
    if (const auto kind = kind_of(Heading(headings[place]))) columns.push_back({place, *kind});
  }
  return columns;
}

bool marks_failure(OutcomeKind kind, const std::string& heading, const std::string& cell) {
  if (kind == OutcomeKind::Unknown) return says_failed(cell);
  const std::optional<double> number = bare_number<double>(cell);
  if (!number) {
    if (says_sound(cell)) return false;
    if (kind != OutcomeKind::Faults) return !says_yes(cell);
    return !is_one_of(cell, {"false", "no", "n", "none", "null", "nan", "na", "n/a", "#n/a", "_"});
  }
  if (kind == OutcomeKind::Passed) return *number == 0;
  if (*number != std::floor(*number) || (kind == OutcomeKind::Result && *number != 0)) {
    throw InputError(fmt::format(
        "{}: {} could mean that the pair passed or that it failed; name the column 'passed' if 1 is a pass, "
        "'errors' if it counts faults, or otherwise if it is neither",
        heading, cell));
  }
  return *number != 0;
}

}  // namespace ringside
