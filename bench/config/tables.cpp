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

// Only the first cell decides, so that a bad cell in the first row of data is an error and not a header.
bool starts_with_number(const CsvRow& row) {
  const std::string& first = row.cells.front();
  return !first.empty() && std::string_view("-0123456789").find(first[0]) != std::string_view::npos;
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
  const auto first = std::find_if(rows.begin(), rows.end(), starts_with_number);
  if (first == rows.end()) throw InputError(fmt::format("{} has no row of numbers", source));
  HeadedTable table;
  if (first != rows.begin() && std::prev(first)->cells.size() == first->cells.size()) {
    for (const std::string& name : std::prev(first)->cells) table.header.push_back(canonical_name(name));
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
  const auto add = [&](const Json& row) {
    if (!row.is_array()) throw InputError("a list mixes numbers and lists");
    std::vector<std::string> cells;
    for (const Json& value : row) cells.push_back(scalar_text(value));
    add_row(table, cells);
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

bool is_json_path(std::string_view path) { return canonical_name(path).ends_with(".json"); }

}  // namespace ringside
