// Delimited text as spreadsheets and people save it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace ringside {

inline constexpr size_t kMostColumns = 16'384;  // a spreadsheet's

struct CsvRow {
  size_t line = 0;
  std::vector<std::string> cells;  // trimmed, and with no empty ones at the end
};

// Reads UTF-8 text whose cells are parted by commas, semicolons or tabs. Blank rows and lines that begin with
// "# " are left out. Throws InputError that names `source`.
void for_each_csv_row(std::string_view text, std::string_view source,
                      const std::function<void(CsvRow)>& take);

}  // namespace ringside
