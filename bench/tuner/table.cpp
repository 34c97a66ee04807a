#include "bench/tuner/table.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <climits>
#include <cstring>
#include <fstream>
#include <span>
#include <stdexcept>

namespace ringside::tuner {
namespace {

constexpr size_t kLargestBytes = size_t{16} << 20;

std::string read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 4096> block{};
  while (file.read(block.data(), block.size()).gcount() > 0 && text.size() <= kLargestBytes)
    text.append(block.data(), static_cast<size_t>(file.gcount()));
  if (text.size() > kLargestBytes) throw std::runtime_error(path + " is larger than the limit of 16 MiB");
  if (!file.eof()) throw std::runtime_error("cannot read " + path + ": " + std::strerror(errno));
  return text;
}

// In lower case, without the quotes, padding and empty last cells that a spreadsheet adds, or a comment.
std::vector<std::string> cells_of(std::string_view line) {
  line = line.substr(0, line.find('#'));
  std::vector<std::string> cells(1);
  const char separator = line.find_first_of(",;") == std::string_view::npos ? '\t' : ',';
  for (const char c : line) {
    if (c == separator || c == ';') {
      cells.emplace_back();
    } else {
      cells.back() += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    }
  }
  for (std::string& cell : cells) {
    cell.erase(cell.find_last_not_of(" \t\"") + 1);
    cell.erase(0, cell.find_first_not_of(" \t\""));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

int place_among(std::span<const std::string_view> names, const std::string& cell, const std::string& what) {
  const auto found = std::ranges::find(names, cell);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  std::string message = "the " + what + " '" + cell.substr(0, 40) + "' is none of";
  for (const std::string_view name : names) message.append(" ").append(name);
  throw std::runtime_error(message);
}

template <class T>
T whole(const std::string& cell, const std::string& what, T least, T most) {
  T value{};
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (error != std::errc() || end != cell.data() + cell.size() || value < least || value > most) {
    throw std::runtime_error(what + " is '" + cell.substr(0, 40) + "', not a whole number from " +
                             std::to_string(least) + " to " + std::to_string(most));
  }
  return value;
}

Rule rule_from(const std::vector<std::string>& cells) {
  if (cells.size() < 8 || cells.size() > 10)
    throw std::runtime_error("a rule has 8 to 10 cells, not " + std::to_string(cells.size()));
  const auto or_any = [&](size_t column, const std::string& what, int least, int most) {
    return column >= cells.size() || cells[column] == "-1" ? kAny : whole(cells[column], what, least, most);
  };
  const auto min_bytes = whole<uint64_t>(cells[1], "min_bytes", 0, UINT64_MAX);
  return {place_among(kCollectives, cells[0], "collective"),
          min_bytes,
          whole<uint64_t>(cells[2], "max_bytes", min_bytes, UINT64_MAX),
          place_among(kAlgorithms, cells[3], "algorithm"),
          place_among(kProtocols, cells[4], "protocol"),
          or_any(5, "channels", 1, kMostChannels),
          or_any(6, "nNodes", 1, INT_MAX),
          or_any(7, "nRanks", 1, INT_MAX),
          or_any(8, "numPipeOps", 1, INT_MAX),
          or_any(9, "regBuff", 0, 1)};
}

}  // namespace

std::vector<Rule> read_table(const std::string& path) { return parse_table(read_text(path), path); }

std::vector<Rule> parse_table(std::string_view text, const std::string& path) {
  if (text.empty()) throw std::runtime_error(path + " is empty; a table without rules still needs a comment");
  if (text.find('\0') != std::string::npos) throw std::runtime_error(path + " is not UTF-8 text");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<Rule> rules;
  size_t number = 1;
  for (size_t start = 0; start < text.size(); ++number) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::vector<std::string> cells = cells_of(text.substr(start, end - start));
    start = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
    if (cells.empty()) continue;
    try {
      rules.push_back(rule_from(cells));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(path + ":" + std::to_string(number) + ": " + error.what());
    }
  }
  return rules;
}

}  // namespace ringside::tuner
