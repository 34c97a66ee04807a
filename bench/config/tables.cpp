#include "bench/config/tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/formats/csv.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

int64_t parse_cell(std::string_view text) {
  if (text == "-1" || text == "-1.0") return -1;
  if (text.size() > 4 && text.size() <= 7 && text.ends_with(".000")) {
    throw InputError(fmt::format("'{}' could be {} or a thousand times that; write it with no point", text,
                                 text.substr(0, text.size() - 4)));
  }
  constexpr int64_t kLargest = int64_t{1} << 44;  // so that sums over a table cannot overflow
  const int64_t value = parse_quantity(text);
  if (value > kLargest) throw InputError(fmt::format("'{}' is too large", text));
  return value;
}

// Any number makes a row data, so that a bad cell in the first row is an error and not a header. The
// exception is a header that numbers the columns after the first from 0.
bool is_data(const CsvRow& row) {
  const auto is_number = [](const std::string& cell) {
    return !cell.empty() && cell.find_first_not_of("-.0123456789") > 0;
  };
  bool numbers_columns = !is_number(row.cells.front());
  for (size_t i = 1; i < row.cells.size(); ++i) numbers_columns &= row.cells[i] == std::to_string(i - 1);
  if (numbers_columns && (row.cells.size() > 2 || row.cells.front().empty())) return false;
  return std::any_of(row.cells.begin(), row.cells.end(), is_number);
}

void add_row(NumberTable& table, const std::vector<std::string>& cells) {
  if (table.values.empty()) table.columns = cells.size();
  if (cells.empty() || cells.size() != table.columns) {
    throw InputError(fmt::format("a row has {} values where the first has {}", cells.size(), table.columns));
  }
  for (const std::string& cell : cells) table.values.push_back(parse_cell(cell));
}

}  // namespace

HeadedTable table_from_csv(std::string_view text, std::string_view source) {
  const std::vector<CsvRow> rows = parse_csv(text, source);
  const auto first = std::find_if(rows.begin(), rows.end(), is_data);
  if (first == rows.end()) throw InputError(fmt::format("{} has no row of numbers", source));
  HeadedTable table;
  if (first != rows.begin()) {
    const std::vector<std::string>& names = std::prev(first)->cells;
    if (names.size() == first->cells.size()) {
      for (const std::string& name : names) table.header.push_back(canonical_name(name));
    } else if (names.size() > 1) {
      throw InputError(fmt::format("{}:{}: the row has {} values under a header of {}", source, first->line,
                                   first->cells.size(), names.size()));
    }
  }
  for (auto row = first; row != rows.end(); ++row) {
    try {
      add_row(table.numbers, row->cells);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", source, row->line, error.what()));
    }
  }
  return table;
}

NumberTable table_from_json(const Json& rows) {
  if (!rows.is_array() || rows.empty())
    throw InputError("expected a list of numbers, or a list of such lists");
  NumberTable table;
  size_t number = 0;
  const auto add = [&](const Json& row) {
    if (!row.is_array()) throw InputError("a list mixes numbers and lists");
    std::vector<std::string> cells;
    try {
      for (const Json& value : row) cells.push_back(scalar_text(value));
      add_row(table, cells);
    } catch (const InputError& error) {
      throw InputError(fmt::format("list {}: {}", number, error.what()));
    }
    ++number;
  };
  if (rows.front().is_array()) {
    std::for_each(rows.begin(), rows.end(), add);
  } else {
    add(rows);
  }
  return table;
}

NumberTable without_first_column(const NumberTable& table) {
  NumberTable rest{table.columns - 1, {}, {}};
  for (size_t i = 0; i < table.values.size(); ++i) {
    if (i % table.columns != 0) rest.values.push_back(table.values[i]);
  }
  return rest;
}

std::shared_ptr<const NumberTable> sealed(NumberTable table, std::string_view digest_suffix) {
  uint64_t hash = table.columns;
  for (const int64_t value : table.values) hash = kernels::mix(hash, static_cast<uint64_t>(value));
  table.digest = fmt::format("{:012x}{}", hash >> 16, digest_suffix);
  return std::make_shared<const NumberTable>(std::move(table));
}

std::string scalar_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_structured() || value.is_null()) {
    throw InputError(
        fmt::format("expected a single value, not {}", value.is_null() ? "null" : "a list or object"));
  }
  return dump_json(value);
}

const Json* find_member(const Json& object, std::string_view name) {
  if (!object.is_object()) return nullptr;
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (canonical_name(member.key()) == name && !member->is_null()) return &*member;
  }
  return nullptr;
}

}  // namespace ringside
