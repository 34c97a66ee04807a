#include "bench/config/tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "bench/formats/csv.hpp"

namespace ringside {
namespace {

bool starts_as_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("-.0123456789") > 0;
}

bool has_unit(std::string_view cell) {
  return !cell.empty() && std::isalpha(static_cast<unsigned char>(cell.back())) != 0;
}

// `unit` is that of a plain number.
int64_t parse_cell(const std::string& text, const std::string& unit) {
  if (text == "-1" || text == "-1.0") return -1;
  if (text.size() > 4 && text.size() <= 7 && text.ends_with(".000")) {
    throw InputError("'{}' could be {} or a thousand times that; write it with no point", text,
                     text.substr(0, text.size() - 4));
  }
  constexpr int64_t kLargest = int64_t{1} << 44;  // so that sums over a table cannot overflow
  const bool is_plain = starts_as_number(text) && text != "-" && !has_unit(text);
  const int64_t value = parse_quantity(is_plain ? text + unit : text);
  if (value > kLargest) throw InputError("'{}' is too large", text);
  return value;
}

// Any number makes a row data, so that a bad cell in the first row is an error and not a header. The
// exception is a header that numbers the columns after the first from 0.
bool is_data(const CsvRow& row) {
  bool numbers_columns = !starts_as_number(row.cells.front());
  for (size_t i = 1; i < row.cells.size(); ++i) numbers_columns &= row.cells[i] == std::to_string(i - 1);
  if (numbers_columns && (row.cells.size() > 2 || row.cells.front().empty())) return false;
  return std::ranges::any_of(row.cells, starts_as_number);
}

// The cells of a row that spaces part. A unit stays with its number, as in "4 KiB", and with its heading, as
// in "to0 (MiB)".
std::vector<std::string> parted_by_spaces(std::string_view row, bool of_numbers) {
  std::vector<std::string> cells;
  for (row = trim(row); !row.empty(); row = trim(row)) {
    const std::string_view word = row.substr(0, row.find(' '));
    row.remove_prefix(word.size());
    const bool is_thousands = word.size() == 3 && word[0] == '0' && word[1] != '.';  // as in "1 024"
    const bool continues =
        of_numbers ? !starts_as_number(word) || is_thousands : word[0] == '(' || word[0] == '[';
    if (continues && !cells.empty()) {
      cells.back().append(" ").append(word);
    } else if (cells.size() < kMostColumns) {
      cells.emplace_back(word);
    } else {
      throw InputError("the row has over {} cells", kMostColumns);
    }
  }
  return cells;
}

void add_row(NumberTable& table, const std::vector<std::string>& cells,
             const std::vector<std::string>& header = {}, const std::vector<std::string>& units = {}) {
  if (table.values.empty()) table.columns = cells.size();
  if (cells.empty() || cells.size() != table.columns) {
    throw InputError("a row has {} values where the first has {}", cells.size(), table.columns);
  }
  for (size_t i = 0; i < cells.size(); ++i) {
    try {
      table.values.push_back(parse_cell(cells[i], units.empty() ? std::string() : units[i]));
    } catch (const InputError& error) {
      if (header.empty() || header[i].empty()) throw;
      throw InputError("{}, in the column '{}'", error.what(), header[i]);
    }
  }
}

// `above` is the row above the first row of numbers, which has `columns` of them. None where it is a title.
std::vector<std::string> headings_of(std::vector<std::string> above, size_t columns, bool spaced) {
  if (spaced && above.size() == 1) {
    above = parted_by_spaces(above.front(), false);
    if (above.size() != columns) return {};
  }
  if (above.size() == columns) return above;
  if (above.size() <= 1) return {};
  throw InputError("the row has {} values under a header of {}", columns, above.size());
}

}  // namespace

std::string subject_of(const std::string& heading) {
  const size_t cut = heading.find_first_of("_ ");
  const std::string rest = cut == std::string::npos ? "" : heading.substr(cut + 1);
  return rest == "id" || rest == "idx" || rest == "index" ? heading.substr(0, cut) : heading;
}

HeadedTable table_from_csv(std::string_view text, std::string_view source, const UnitsOf& units_of) {
  HeadedTable table;
  std::vector<std::string> above;
  bool spaced = false;
  for_each_csv_row(text, source, [&](CsvRow row) {
    const bool begun = !table.numbers.values.empty();
    if (!begun && !is_data(row)) {
      above = std::move(row.cells);
      return;
    }
    try {
      if (row.cells.size() == 1 && (spaced || !begun)) {
        row.cells = parted_by_spaces(row.cells.front(), true);
        spaced |= row.cells.size() > 1;
      }
      if (!begun) {
        const std::vector<std::string> headings = headings_of(above, row.cells.size(), spaced);
        for (const std::string& heading : headings) table.header.push_back(canonical_name(heading));
        if (units_of) table.units = units_of(headings);
        table.units.resize(row.cells.size());
      }
      add_row(table.numbers, row.cells, table.header, table.units);
      table.cells_have_units |= std::ranges::any_of(row.cells, has_unit);
    } catch (const InputError& error) {
      throw InputError("{}:{}: {}", source, row.line, error.what());
    }
  });
  if (table.numbers.values.empty()) throw InputError("{} has no row of numbers", source);
  return table;
}

NumberTable table_from_json(const Json& rows) {
  if (!rows.is_array() || rows.empty())
    throw InputError("expected a list of numbers, or a list of such lists");
  NumberTable table;
  const std::span<const Json> lists = rows.front().is_array() ? items_of(&rows) : std::span(&rows, 1);
  for (const Json& row : lists) {
    if (!row.is_array()) throw InputError("a list mixes numbers and lists");
    naming(fmt::format("list {}", &row - lists.data()), [&] {
      if (row.size() > kMostColumns) throw InputError("it has over {} values", kMostColumns);
      std::vector<std::string> cells;
      for (const Json& value : row) cells.push_back(scalar_text(value));
      add_row(table, cells);
    });
  }
  return table;
}

void refuse_negatives(const NumberTable& table) {
  if (std::ranges::count(table.values, -1) > 0) throw InputError("a value is negative");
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
    throw InputError("expected a single value, not {}", value.is_null() ? "null" : "a list or object");
  }
  return dump_json(value);
}

std::span<const Json> items_of(const Json* value) {
  if (value == nullptr) return {};
  return value->is_array() ? value->get_ref<const Json::array_t&>() : std::span(value, 1);
}

const Json* find_member(const Json& object, std::string_view name) {
  if (!object.is_object()) return nullptr;
  const Json* found = nullptr;
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (canonical_name(member.key()) != name || member->is_null()) continue;
    if (found != nullptr) throw InputError("the key '{}' is given twice", name);
    found = &*member;
  }
  return found;
}

}  // namespace ringside
