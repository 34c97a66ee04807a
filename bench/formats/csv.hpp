// Delimited text as spreadsheets and people save it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace ringside {

struct CsvRow {
  size_t line = 0;
  std::vector<std::string> cells;  // trimmed, and with no empty ones at the end
};

// Reads UTF-8 text whose cells are parted by commas, semicolons or tabs. Blank rows and lines that begin with
// "# " are left out. Throws InputError that names `source`.
std::vector<CsvRow> parse_csv(std::string_view text, std::string_view source);

// The same, a row at a time.
void for_each_csv_row(std::string_view text, std::string_view source,
                      const std::function<void(CsvRow)>& take);

}  // namespace ringside
