// A matrix of the bytes that each rank sends to each other.

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>
#include <set>

#include "bench/config/data_files.hpp"
#include "bench/config/tables.hpp"

namespace ringside {
namespace {

// Headings that only a list of transfers has.
constexpr auto kTransferColumns = name_list("bytes", "size", "dst", "dest", "destination", "target", "to",
                                            "receiver", "dst_rank", "dest_rank", "to_rank");

// Words in canonical form. A multiple of a byte is known by its first letter.
constexpr auto kBytes = name_list("byte", "bytes");
constexpr auto kBinaryUnits = name_list("ki", "mi", "gi", "kib", "mib", "gib", "tib", "kibibytes",
                                        "mebibytes", "gibibytes", "tebibytes");
constexpr auto kUnclearUnits =
    name_list("kb", "mb", "gb", "tb", "kbyte", "mbyte", "gbyte", "kbytes", "mbytes", "gbytes", "kilobytes",
              "megabytes", "gigabytes", "terabytes");
constexpr auto kOtherUnits = name_list("bits", "kbit", "mbit", "gbit", "kbps", "mbps", "gbps", "tokens",
                                       "elements", "packets", "percent", "thousands", "millions");

bool is_among(std::span<const std::string_view> names, std::string_view word) {
  return std::ranges::find(names, word) != names.end();
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// The runs of letters and digits, in canonical form. A letter after a digit begins another, as in "to0MiB".
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  for (const char c : canonical_name(text)) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      if (!words.back().empty() && is_digit(words.back().back()) && !is_digit(c)) words.emplace_back();
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

// As a cell would spell it, or empty. "to0 (MiB)", "to0_mib" and "to0 [M]" all give a unit.
std::string unit_of(const std::string& heading) {
  const auto holds = [&](const std::string& text) {
    return canonical_name(heading).find(text) != std::string::npos;
  };
  const auto refuse = [&](std::string_view why) {
    throw InputError("the unit of the column '{}' {}", heading.substr(0, 60), why);
  };
  std::string unit;
  if (holds("%")) refuse("is no number of bytes");
  for (const std::string& word : words_of(heading)) {
    if (is_among(kOtherUnits, word) || (!unit.empty() && (word == "s" || word == "sec" || word == "second")))
      refuse("is no number of bytes");
    if (is_among(kUnclearUnits, word)) refuse("could be decimal or binary; give bytes, KiB, MiB or GiB");
    const bool is_letter =
        is_among(name_list("b", "k", "m", "g"), word) && (holds("(" + word + ")") || holds("[" + word + "]"));
    if (is_among(kBinaryUnits, word) || is_letter) {
      unit = word.substr(0, 1);
    } else if (is_among(kBytes, word) && unit.empty()) {
      unit = "b";
    }
  }
  return unit;
}

// What all the headings have in brackets can only be a unit, so it must be one that was understood.
void refuse_unknown_unit(const std::vector<std::string>& headings, const std::string& understood) {
  const auto bracketed = [](const std::string& heading) {
    return heading.substr(std::min(heading.find_first_of("(["), heading.size()));
  };
  const std::string unit = bracketed(headings.back());
  const auto shares_it = [&](const std::string& heading) { return bracketed(heading) == unit; };
  const int corners = headings.size() > 2 ? 1 : 0;  // the first may stand above the senders' numbers
  if (unit.empty() || !std::all_of(headings.begin() + corners, headings.end(), shares_it)) return;
  const std::vector<std::string> words = words_of(unit);
  const std::string& first = words[words.size() > 1 && words[0] == "in" ? 1 : 0];
  if (understood.empty() || (understood == "b" && !first.starts_with('b'))) {
    throw InputError("the unit of the column '{}' is not known; give bytes, KiB, MiB or GiB",
                     headings.back().substr(0, 60));
  }
}

// Either each receiver's heading gives a unit, or the corner above the senders' numbers gives one for all.
std::vector<std::string> units_of(const std::vector<std::string>& headings) {
  std::vector<std::string> units;
  for (const std::string& heading : headings) {
    if (is_among(kTransferColumns, subject_of(canonical_name(heading))))
      throw InputError("this is a list of transfers; write it as a matrix, with a row for each sender");
    units.push_back(unit_of(heading));
  }
  if (headings.size() > 1) refuse_unknown_unit(headings, units.back());
  if (units.size() > 1 && std::all_of(units.begin() + 1, units.end(), std::mem_fn(&std::string::empty))) {
    std::fill(units.begin() + 1, units.end(), units.front());
    units.front().clear();
  }
  return units;
}

// A unit in a title or a comment may or may not be that of the cells. One after a number is not.
void refuse_loose_unit(std::string_view text) {
  constexpr size_t kLongestTitle = 1000;
  for (size_t number = 1; !text.empty(); ++number) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size() - 1);
    const std::string_view line = text.substr(0, std::min(end + 1, kLongestTitle));
    text.remove_prefix(end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
    if (line.find_first_of("bB") == std::string_view::npos) continue;  // so that rows of numbers cost little
    bool after_number = false;
    for (const std::string& word : words_of(line)) {
      if (!after_number && (is_among(kBinaryUnits, word) || is_among(kUnclearUnits, word))) {
        throw InputError(
            "line {}, '{}', names a unit, but plain numbers are bytes; give the unit in each heading, as in "
            "'to0 (MiB)', or in each cell",
            number, trim(line).substr(0, 60));
      }
      after_number = word.find_first_not_of("0123456789") == std::string::npos;
    }
  }
}

bool numbers_its_rows(const NumberTable& matrix) {
  bool numbered = matrix.columns == matrix.rows() + 1;
  for (size_t row = 0; row < matrix.rows(); ++row) numbered &= matrix.at(row, 0) == static_cast<int64_t>(row);
  return numbered;
}

// Headings that number the receivers must do so in order. Sorted as text, to10 comes before to2.
void check_order(const std::vector<std::string>& header, const std::vector<size_t>& receivers) {
  std::vector<size_t> numbers;
  for (const size_t column : receivers) {
    const std::string& heading = header[column];
    const size_t digit = std::min(heading.find_first_of("0123456789"), heading.size());
    if (std::from_chars(heading.data() + digit, heading.data() + heading.size(), numbers.emplace_back()).ec !=
        std::errc())
      return;
  }
  const auto early = std::ranges::is_sorted_until(numbers);
  if (early == numbers.end() || std::set(numbers.begin(), numbers.end()).size() < numbers.size()) return;
  if (std::ranges::max(numbers) > numbers.size()) return;  // they are not ranks
  throw InputError("the column '{}' is out of order; give senders and receivers in the order of their ranks",
                   header[receivers[early - numbers.begin()]].substr(0, 60));
}

std::shared_ptr<const NumberTable> traffic_from_matrix(NumberTable matrix) {
  refuse_negatives(matrix);
  if (matrix.rows() != matrix.columns) {
    throw InputError("a traffic matrix is square, but this has {} rows of {} values", matrix.rows(),
                     matrix.columns);
  }
  return sealed(std::move(matrix));
}

std::shared_ptr<const NumberTable> traffic_from_table(HeadedTable table, std::string_view text) {
  std::vector<size_t> receivers(table.numbers.columns);
  std::iota(receivers.begin(), receivers.end(), 0);
  if (!table.header.empty() && numbers_its_rows(table.numbers)) {
    receivers.erase(receivers.begin());
    table.numbers = columns_of(table.numbers, receivers);
  }
  auto traffic = traffic_from_matrix(std::move(table.numbers));
  if (!table.header.empty()) check_order(table.header, receivers);
  const auto has_unit = [&](size_t column) { return !table.units[column].empty(); };
  if (std::ranges::none_of(receivers, has_unit)) {
    if (!table.cells_have_units) refuse_loose_unit(text);
  } else if (!std::ranges::all_of(receivers, has_unit)) {
    throw InputError("only some of the headings give a unit; give it in each, as in 'to0 (MiB)'");
  }
  return traffic;
}

}  // namespace

std::shared_ptr<const NumberTable> traffic_from_file(std::string_view text, std::string_view path) {
  if (is_json_path(path)) {
    const Json json = parse_json(text, path);
    return naming(path, [&] { return traffic_from_matrix(table_from_json(json)); });
  }
  HeadedTable table = table_from_csv(text, path, units_of);
  return naming(path, [&] { return traffic_from_table(std::move(table), text); });
}

}  // namespace ringside
