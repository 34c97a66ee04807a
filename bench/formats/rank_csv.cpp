#include "bench/formats/rank_csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <span>

#include "bench/formats/bare_number.hpp"
#include "bench/formats/csv.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/report_csv.hpp"
#include "bench/model/errors.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

std::string with_time_headings(std::string headings) {
  for (const SummaryPart& part : kSummaryParts) headings += fmt::format(",time_us_{}", part.name);
  return headings;
}

std::string rank_headings() { return with_time_headings("phase,rank,late_us"); }
std::string group_headings() { return with_time_headings("ranks,size_bytes,algbw_gb_s,busbw_gb_s"); }

// With as many digits as report.json has.
void add_figure(std::string& row, double value) { fmt::format_to(std::back_inserter(row), ",{:.7g}", value); }

void end_with_times(std::string& row, const Summary& time_us) {
  for (const SummaryPart& part : kSummaryParts) add_figure(row, time_us.*part.member);
  row += '\n';
}

void add_ranks(std::string& text, const std::string& phase, const std::vector<RankResult>& ranks) {
  const std::string first_cell = csv_text(phase);
  for (const RankResult& rank : ranks) {
    text += fmt::format("{},{}", first_cell, rank.rank);
    if (rank.late_us) {
      add_figure(text, *rank.late_us);
    } else {
      text += ',';
    }
    end_with_times(text, rank.time_us);
  }
}

template <class T>
T number_in(std::string_view cell) {
  if (const std::optional<T> number = bare_number<T>(cell)) return *number;
  throw InputError(fmt::format("'{}' is not a number of the kind that its column holds", cell.substr(0, 40)));
}

Summary times_in(std::span<const std::string> cells) {
  Summary time_us;
  for (size_t i = 0; i < kSummaryParts.size(); ++i)
    time_us.*kSummaryParts[i].member = number_in<double>(cells[i]);
  return time_us;
}

// Gives `take` the cells of each row under the headings, and returns the number of those rows. A later
// release may add columns at the end.
int64_t read_rows(std::string_view text, std::string_view source, const std::string& headings,
                  const std::function<void(std::span<const std::string>)>& take) {
  const std::vector<std::string_view> names = split(headings, ',');
  bool has_headings = false;
  int64_t rows = 0;
  for_each_csv_row(text, source, [&](const CsvRow& row) {
    try {
      if (row.cells.size() < names.size()) throw InputError("the row has too few cells");
      if (has_headings) {
        take(row.cells);
        ++rows;
        return;
      }
      has_headings = std::equal(names.begin(), names.end(), row.cells.begin(),
                                [](auto name, const auto& cell) { return name == canonical_name(cell); });
      if (!has_headings) throw InputError(fmt::format("expected the headings {}", headings));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", source, row.line, error.what()));
    }
  });
  return rows;
}

std::vector<RankResult>& ranks_of_phase(CaseResult& result, const std::string& name) {
  if (name.empty()) return result.ranks;
  const auto phase = std::ranges::find(result.phases, name, &PhaseResult::name);
  if (phase == result.phases.end())
    throw InputError(fmt::format("the case has no phase '{}'", name.substr(0, 40)));
  return phase->ranks;
}

}  // namespace

std::string ranks_to_csv(const CaseResult& result) {
  std::string text = rank_headings() + '\n';
  add_ranks(text, "", result.ranks);
  for (const PhaseResult& phase : result.phases) add_ranks(text, phase.name, phase.ranks);
  return text;
}

std::string groups_to_csv(const CaseResult& result) {
  std::string text = group_headings() + '\n';
  for (const GroupResult& group : result.groups) {
    text += fmt::format("{},{}", fmt::join(group.ranks, " "), group.size_bytes);
    add_figure(text, group.algbw_gb_s);
    add_figure(text, group.busbw_gb_s);
    end_with_times(text, group.time_us);
  }
  return text;
}

int64_t ranks_from_csv(std::string_view text, std::string_view source, CaseResult& result) {
  return read_rows(text, source, rank_headings(), [&](std::span<const std::string> cells) {
    RankResult rank{.rank = number_in<int>(cells[1]), .time_us = times_in(cells.subspan(3))};
    if (!cells[2].empty()) rank.late_us = number_in<double>(cells[2]);
    ranks_of_phase(result, cells[0]).push_back(rank);
  });
}

int64_t groups_from_csv(std::string_view text, std::string_view source, CaseResult& result) {
  return read_rows(text, source, group_headings(), [&](std::span<const std::string> cells) {
    GroupResult group{.size_bytes = number_in<int64_t>(cells[1]),
                      .time_us = times_in(cells.subspan(4)),
                      .algbw_gb_s = number_in<double>(cells[2]),
                      .busbw_gb_s = number_in<double>(cells[3])};
    for (const std::string_view rank : split(cells[0], ' ')) group.ranks.push_back(number_in<int>(rank));
    result.groups.push_back(std::move(group));
  });
}

}  // namespace ringside
