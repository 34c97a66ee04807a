#include "bench/formats/csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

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
  for (const char c : text) {
    quoted ^= c == '"';
    if (c == '\n' || c == '\r') seen = {};
    const size_t which = kSeparators.find(c);
    if (!quoted && which != std::string_view::npos && !std::exchange(seen[which], true)) ++lines[which];
  }
  return kSeparators[static_cast<size_t>(std::max_element(lines.begin(), lines.end()) - lines.begin())];
}

// Takes one cell off the front of `text`, and leaves the separator or line end that follows it.
std::string take_cell(std::string_view& text, char separator, size_t& line) {
  std::string cell;
  bool quoted = false;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char c = text[0];
    if (!quoted && (c == separator || c == '\n' || c == '\r')) break;
    if (quoted && text.starts_with("\"\"")) {
      cell += c;
      text.remove_prefix(1);
    } else if (c == '"' && (quoted || trim(cell).empty())) {
      quoted = !quoted;
    } else {
      cell += c;
      line += c == '\n' ? 1 : 0;
    }
  }
  if (quoted) throw InputError("a quote is never closed");
  return std::string(trim(cell));
}

}  // namespace

std::vector<CsvRow> parse_csv(std::string_view text, std::string_view source) {
  std::vector<CsvRow> rows;
  for_each_csv_row(text, source, [&](CsvRow row) { rows.push_back(std::move(row)); });
  return rows;
}

void for_each_csv_row(std::string_view text, std::string_view source,
                      const std::function<void(CsvRow)>& take) {
  if (text.find('\0') != std::string_view::npos) {
    throw InputError(fmt::format("{} is not UTF-8 text; save it as UTF-8", source));
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const char separator = find_separator(text);
  for (size_t line = 1; !text.empty(); ++line) {
    CsvRow row{line, {}};
    if (text.starts_with("# ")) text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
    try {
      row.cells.push_back(take_cell(text, separator, line));
      while (text.starts_with(separator)) {
        text.remove_prefix(1);
        row.cells.push_back(take_cell(text, separator, line));
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", source, row.line, error.what()));
    }
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) take(std::move(row));
  }
}

}  // namespace ringside
