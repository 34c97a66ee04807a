// The columns of a table of pair results that say whether a pair failed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ringside {

enum class OutcomeKind : uint8_t {
  Status,  // a word, or an exit code
  Result,  // a word; a number could be a code, a truth value or a figure
  Passed,  // true or 1 is good
  Faults,  // a count, a code, a truth value or a message, of which none is good
  Unknown  // only a cell that calls itself a failure is one
};

struct OutcomeColumn {
  int place = 0;
  OutcomeKind kind = OutcomeKind::Status;
};

std::vector<OutcomeColumn> find_outcome_columns(const std::vector<std::string>& headings);

// Throws InputError, which names `heading`, where the cell could mean either.
bool marks_failure(OutcomeKind kind, const std::string& heading, const std::string& cell);

// Whether the cell is a word for failure, such as may stand in place of a figure.
bool says_failed(const std::string& cell);

// Without regard to letter case, and with '-' as '_'.
bool is_one_of(const std::string& cell, std::initializer_list<std::string_view> words);

}  // namespace ringside
