// Which columns of a table of pair results hold what.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ringside {

// What the flags say. A column is a heading or a number from 1; one that is not given is found by its
// heading.
struct ColumnChoice {
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::optional<std::string> hosts;
  std::optional<std::string> bandwidth;
  std::optional<std::string> latency;
  std::optional<std::string> tests;  // a list
  std::vector<std::string> only;     // COLUMN=VALUE
};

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

// Here and below, places from 0, or -1 where there is no such column.
struct EndColumns {
  int host = -1;
  int rank = -1;
  int local_rank = -1;
  int gpu = -1;
  int nic = -1;
  int nic_source = -1;
};

struct PairColumns {
  std::vector<std::string> headings;
  EndColumns from;
  EndColumns to;
  int hosts = -1;
  int network = -1;
  int bandwidth = -1;
  int latency = -1;
  int spread = -1;
  int alone = -1;
  std::vector<OutcomeColumn> outcomes;
  std::vector<int> other_figures;  // rates or times that are not read
  std::vector<int> tests;
  std::vector<std::pair<int, std::string>> only;
};

// Throws InputError where the row cannot be the header.
PairColumns find_pair_columns(const std::vector<std::string>& headings, const ColumnChoice& choice);

}  // namespace ringside
