#include "bench/formats/import/log_lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "bench/model/enums.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr std::string_view kBlank = " \t";

bool starts_with_digit(std::string_view text) { return text.find_first_of(kDigits) == 0; }

// Drops what can fall inside a line as well as before it: Open MPI's "[1,0]<stdout>:", a terminal's colours,
// and the byte order marks of joined files. A web page's fixed spaces become plain ones.
std::string without_tags(std::string_view line) {
  std::string kept;
  for (; !line.empty(); line.remove_prefix(1)) {
    if (line.starts_with("\x1b[")) {
      line.remove_prefix(std::min(line.find_first_not_of("0123456789;", 2), line.size() - 1));
      continue;
    }
    const char c = line[0];
    kept += c;
    if (kept.ends_with("\xEF\xBB\xBF")) kept.resize(kept.size() - 3);
    if (kept.ends_with("\xC2\xA0")) kept.replace(kept.size() - 2, 2, " ");
    if (c != ':' || (!kept.ends_with("]<stdout>:") && !kept.ends_with("]<stderr>:"))) continue;
    kept.resize(kept.rfind('[') == kNone ? 0 : kept.rfind('['));
  }
  return kept;
}

// Takes off "[0]", "[pod/name]", "12:", a date or time, "host:", Kubernetes' "stdout F" and Compose's
// "name |" in front of a table's line, and the marks with which a mail or Markdown quotes it.
std::string_view without_prefixes(std::string_view line) {
  constexpr int kMostPrefixes = 16;
  for (int taken = 0; taken < kMostPrefixes; ++taken) {
    const std::string_view rest = line.substr(std::min(line.find_first_not_of(kBlank), line.size()));
    if (rest.starts_with('>') || rest.starts_with("\\#")) {
      line = rest.substr(1);
      continue;
    }
    if (rest.starts_with("stdout F") || rest.starts_with("stderr F")) {
      line = rest.substr(rest.find('F') + 1);
      continue;
    }
    const size_t bracket = rest.starts_with('[') ? rest.find(']') : kNone;
    const std::string_view word = rest.substr(0, bracket != kNone ? bracket + 1 : rest.find_first_of(kBlank));
    const std::string_view next = trim(rest.substr(word.size()));
    if (bracket != kNone && next.empty() && is_elision(word)) return line;
    if (next.starts_with('|') && !number_in(word) && word != "#") {
      line = next.substr(1);
      continue;
    }
    const bool stamp = starts_with_digit(word) && has_only(word, "0123456789:-.+TZ") &&
                       (contains(word, ':') || std::ranges::count(word, '-') == 2);
    const bool label = word.ends_with(':') &&
                       (word.size() == 1 || next.empty() || next.starts_with('#') || starts_with_digit(next));
    if (bracket == kNone && !stamp && !label) return line;
    line = rest.substr(word.size());
  }
  return line;
}

// Where the host's name ends in "host:pid:tid [device] NCCL INFO ...".
size_t end_of_logging_host(std::string_view line) {
  const size_t mark = std::min({line.find(" NCCL INFO"), line.find(" NCCL WARN"), line.find(" NCCL TRACE")});
  size_t at = mark == kNone ? kNone : line.rfind(" [", mark);
  for (int field = 0; field < 2 && at != kNone; ++field) {
    at = at == 0 ? kNone : line.find_last_not_of(kDigits, at - 1);
    if (at != kNone && line[at] != ':') at = kNone;
  }
  return at;
}

// NCCL logs in the middle of a row with nothing in between: "... sum  -1node7:81:81 [0] NCCL INFO ...". Only
// the hosts that begin other lines can tell where a cell ends and a name such as "7f3a" begins.
std::string_view before_logging(std::string_view text, const std::set<std::string_view>& hosts) {
  const size_t start = text.find_last_of(kBlank) + 1;
  const std::string_view word = text.substr(start);
  constexpr size_t kLongestCell = 16;
  size_t cell = 0;
  while (cell < kLongestCell && cell < word.size() && !hosts.contains(word.substr(cell))) ++cell;
  if (cell == kLongestCell || cell == word.size()) {
    cell = word.starts_with("N/A") ? 3 : std::min(word.find_first_not_of("0123456789.-"), word.size());
  }
  text = trim(text.substr(0, start + cell));
  return text.ends_with(']') ? text.substr(0, text.rfind('[')) : text;  // the log line's timestamp
}

}  // namespace

std::optional<double> LogLine::number_after(std::string_view label) const {
  return number_in(up_to(after(label), " \t,]"));
}

std::optional<int> LogLine::count_after(std::string_view label) const {
  const double value = number_after(label).value_or(-1);
  return value >= 0 && value <= 1e9 ? std::optional(static_cast<int>(value)) : std::nullopt;
}

std::string LogLine::quoted() const { return fmt::format("line {}: {}", number, trim(text).substr(0, 200)); }

std::vector<LogLine> log_lines(std::string_view text) {
  std::vector<LogLine> lines;
  for (size_t number = 1; !text.empty(); ++number) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    std::string line(without_prefixes(without_tags(text.substr(0, end))));
    if (!trim(line).empty()) lines.push_back({number, std::move(line), end < text.size()});
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
  std::set<std::string_view> hosts;
  for (const LogLine& line : lines) {
    const size_t end = end_of_logging_host(line.text);
    const std::string_view host = trim(std::string_view(line.text).substr(0, end));
    if (end != kNone && host.find_first_of(kBlank) == kNone) hosts.insert(host);
  }
  std::vector<LogLine> kept;
  for (const LogLine& line : lines) {
    std::string_view rest = line.text;
    if (const size_t end = end_of_logging_host(rest); end != kNone)
      rest = before_logging(rest.substr(0, end), hosts);
    if (!trim(rest).empty()) kept.push_back({line.number, std::string(rest), line.ended});
  }
  return kept;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size()))) {
    words.push_back(up_to(text, kBlank));
  }
  return words;
}

bool is_elision(std::string_view text) {
  constexpr size_t kLongestRemark = 80;
  if (text.size() > kLongestRemark) return false;
  const std::string remark =
      canonical_name(text.substr(std::min(text.find_first_not_of(" \t([<"), text.size())));
  const auto opens = [&](std::string_view mark) { return remark.starts_with(mark); };
  const auto has = [&](std::string_view word) { return contains(remark, word); };
  return remark == "." || std::ranges::any_of(name_list("..", ". .", "\u2026", "\u22ee", "etc."), opens) ||
         std::ranges::any_of(name_list("snip", "omitted", "elided", "truncated", "more lines", "more ranks"),
                             has);
}

void check_width(const LogLine& header, size_t columns) {
  constexpr size_t kMostColumns = 100;
  if (columns > kMostColumns)
    throw InputError("a table has over {} columns ({})", kMostColumns, header.quoted());
}

std::optional<double> number_in(std::string_view word) {
  const std::optional<double> value = bare_number<double>(word);
  // Products and quotients of a few such numbers stay finite.
  const double size = std::abs(value.value_or(0));
  return size == 0 || (size >= 1e-60 && size <= 1e60) ? value : std::nullopt;
}

std::optional<int64_t> whole_in(std::string_view word) {
  constexpr size_t kMostDigits = 14;
  return word.size() <= kMostDigits && has_only(word, kDigits) ? bare_number<int64_t>(word) : std::nullopt;
}

}  // namespace ringside
