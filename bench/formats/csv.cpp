#include "bench/formats/csv.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "bench/formats/scan.hpp"
#include "bench/model/errors.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

// The separator outside quotes on the most lines. A comma loses ties, since it may be a decimal mark.
char find_separator(std::string_view text) {
  constexpr std::string_view kSeparators = "\t;,";
  std::array<size_t, kSeparators.size()> lines{};
  std::array<bool, kSeparators.size()> seen{};
  bool quoted = false;
  bool may_open = true;  // a quote within a cell, as in 19" rack, is text
  for (const char c : text) {
    if (c > ',' && c != ';') {  // most characters, and none of those below
      may_open = false;
      continue;
    }
    if (c == '"' && (quoted || may_open)) {
      quoted = !quoted;
      may_open = true;
      continue;
    }
    if (quoted) continue;
    const bool ends_line = c == '\n' || c == '\r';
    if (ends_line) seen = {};
    const size_t which = kSeparators.find(c);
    if (c != ' ') may_open = ends_line || which != kNone;
    if (which != kNone && !std::exchange(seen[which], true)) ++lines[which];
  }
  return kSeparators[std::ranges::max_element(lines) - lines.begin()];
}

// Takes one cell off the front of `text`, and leaves the separator or line end that follows it.
std::string take_cell(std::string_view& text, char separator, size_t& line) {
  const auto is_special = [&](char c) { return c == separator || c == '\n' || c == '\r' || c == '"'; };
  const std::string_view plain(text.begin(), std::ranges::find_if(text, is_special));
  if (!text.substr(plain.size()).starts_with('"')) {
    text.remove_prefix(plain.size());
    return std::string(trim(plain));
  }
  std::string cell;
  bool quoted = false;
  bool blank = true;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char c = text[0];
    if (!quoted && (c == separator || c == '\n' || c == '\r')) break;
    if (quoted && text.starts_with("\"\"")) {
      cell += c;
      blank = false;
      text.remove_prefix(1);
    } else if (c == '"' && (quoted || blank)) {
      quoted = !quoted;
    } else {
      cell += c;
      blank = blank && (c == ' ' || c == '\t');
      line += c == '\n' ? 1 : 0;
    }
  }
  if (quoted) throw InputError("a quote is never closed");
  return std::string(trim(cell));
}

}  // namespace

void for_each_csv_row(std::string_view text, std::string_view source,
                      const std::function<void(CsvRow)>& take) {
  if (contains(text, '\0')) {
    throw InputError("{} is not UTF-8 text; save it as UTF-8", source);
  }
  text = without_byte_order_mark(text);
  const char separator = find_separator(text);
  size_t last_width = 0;
  for (size_t line = 1; !text.empty(); ++line) {
    CsvRow row{line, {}};
    row.cells.reserve(last_width);
    text = without_byte_order_mark(text);  // of files that were joined
    if (text.starts_with("# ")) text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
    try {
      row.cells.push_back(take_cell(text, separator, line));
      while (text.starts_with(separator)) {
        if (row.cells.size() == kMostColumns) throw InputError("the row has over {} cells", kMostColumns);
        text.remove_prefix(1);
        row.cells.push_back(take_cell(text, separator, line));
      }
    } catch (const InputError& error) {
      throw InputError("{}:{}: {}", source, row.line, error.what());
    }
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
    last_width = row.cells.size();
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) take(std::move(row));
  }
}

}  // namespace ringside
