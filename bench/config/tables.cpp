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

void add_row(NumberTable& table, const std::vector<std::string>& cells,
             const std::vector<std::string>& header = {}) {
  if (table.values.empty()) table.columns = cells.size();
  if (cells.empty() || cells.size() != table.columns) {
    throw InputError(fmt::format("a row has {} values where the first has {}", cells.size(), table.columns));
  }
  for (size_t i = 0; i < cells.size(); ++i) {
    try {
      table.values.push_back(parse_cell(cells[i]));
    } catch (const InputError& error) {
      if (header.empty() || header[i].empty()) throw;
      throw InputError(fmt::format("{}, in the column '{}'", error.what(), header[i]));
    }
  }
}

// `names` is the row above the first row of numbers, which has `columns` of them.
std::vector<std::string> header_of(std::vector<std::string> names, size_t columns) {
  if (names.size() != columns) {
    if (names.size() <= 1) return {};
    throw InputError(fmt::format("the row has {} values under a header of {}", columns, names.size()));
  }
  for (std::string& name : names) name = canonical_name(name);
  return names;
}

}  // namespace

HeadedTable table_from_csv(std::string_view text, std::string_view source) {
  HeadedTable table;
  std::vector<std::string> above;
  for_each_csv_row(text, source, [&](CsvRow row) {
    const bool begun = !table.numbers.values.empty();
    if (!begun && !is_data(row)) {
      above = std::move(row.cells);
      return;
    }
    try {
      if (!begun) table.header = header_of(above, row.cells.size());
      add_row(table.numbers, row.cells, table.header);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", source, row.line, error.what()));
    }
  });
  if (table.numbers.values.empty()) throw InputError(fmt::format("{} has no row of numbers", source));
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
      if (row.size() > kMostColumns) throw InputError(fmt::format("it has over {} values", kMostColumns));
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

NumberTable columns_of(const NumberTable& table, const std::vector<size_t>& columns) {
  NumberTable chosen{columns.size(), {}, {}};
  for (size_t row = 0; row < table.rows(); ++row) {
    for (const size_t column : columns) chosen.values.push_back(table.at(row, column));
  }
  return chosen;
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
  const Json* found = nullptr;
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (canonical_name(member.key()) != name || member->is_null()) continue;
    if (found != nullptr) throw InputError(fmt::format("the key '{}' is given twice", name));
    found = &*member;
  }
  return found;
}

}  // namespace ringside
