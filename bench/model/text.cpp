#include "bench/model/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>

#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr size_t kLongestQuoted = 60;

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (size_t i = 0; i < a.size(); ++i) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replaced = diagonal + (a[i] == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

char canonical_letter(char c) {
  if (c >= 'A' && c <= 'Z') return static_cast<char>(c - 'A' + 'a');
  return c == '-' ? '_' : c;
}

// Spreadsheets and web pages put a fixed space, wide or narrow, after a number.
std::string_view after_spaces(std::string_view text) {
  for (const std::string_view space : {"\xC2\xA0", "\xE2\x80\xAF"}) {
    if (text.starts_with(space)) text.remove_prefix(space.size());
  }
  return trim(text);
}

// Reads a finite number off the front of `text` and leaves what follows it.
long double take_number(std::string_view& text) {
  long double value = 0;  // wide enough to hold every int64_t
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || !std::isfinite(static_cast<double>(value))) {
    throw InputError("'{}' is not a number", text.substr(0, kLongestQuoted));
  }
  text = after_spaces(text.substr(static_cast<size_t>(rest - text.data())));
  return value;
}

int unit_shift(const std::string& unit, std::string_view whole) {
  if (unit.empty() || unit == "b") return 0;
  const size_t prefix = std::string_view("kmgt").find(unit[0]);
  const std::string rest = unit.substr(1);
  if (prefix != std::string_view::npos && (rest.empty() || rest == "ib" || rest == "i")) {
    return 10 * static_cast<int>(prefix + 1);
  }
  if (prefix != std::string_view::npos && rest == "b") {
    throw InputError("'{}' could be decimal or binary; write {}iB, or the number of bytes", whole,
                     "KMGT"[prefix]);
  }
  if (const size_t digit = unit.find_first_not_of(",.'");
      digit <= 1 && unit[digit] >= '0' && unit[digit] <= '9')
    throw InputError("write '{}' with no thousands separator or decimal comma", whole);
  throw InputError("'{}' is not a number with one of the units KiB, MiB, GiB, TiB", whole);
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    parts.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string canonical_name(std::string_view text) {
  std::string name(trim(text));
  for (char& c : name) c = canonical_letter(c);
  return name;
}

std::string unknown_name_message(std::string_view what, std::string_view given,
                                 std::span<const std::string_view> valid) {
  constexpr size_t kLongestList = 16;
  given = given.substr(0, kLongestQuoted);
  std::string message = fmt::format("unknown {} '{}'", what, given);
  if (valid.empty()) return message;
  const std::string wanted = canonical_name(given);
  const auto distance = [&](std::string_view name) { return edit_distance(wanted, canonical_name(name)); };
  message += fmt::format("; did you mean '{}'?", std::ranges::min(valid, {}, distance));
  if (valid.size() <= kLongestList) message += fmt::format(" (valid: {})", fmt::join(valid, ", "));
  return message;
}

size_t index_of_name(std::string_view what, std::string_view given, std::span<const std::string_view> valid) {
  const std::string_view wanted = trim(given);
  for (size_t i = 0; i < valid.size(); ++i) {
    if (std::ranges::equal(wanted, valid[i], {}, canonical_letter, canonical_letter)) return i;
  }
  throw InputError(unknown_name_message(what, given, valid));
}

int64_t parse_quantity(std::string_view text) {
  constexpr long double kLargest = 0x1p62L;
  std::string_view rest = trim(text);
  const std::string_view whole = rest.substr(0, kLongestQuoted);
  const long double number = take_number(rest);
  const long double value = std::ldexp(number, unit_shift(canonical_name(rest), whole));
  if (value < 0) throw InputError("'{}' is negative", whole);
  if (value > kLargest) throw InputError("'{}' is too large", whole);
  if (value != std::floor(value)) throw InputError("'{}' is not a whole number", whole);
  return static_cast<int64_t>(value);
}

double parse_number(std::string_view text) {
  std::string_view rest = trim(text);
  const long double value = take_number(rest);
  if (!rest.empty() && rest != "%")
    throw InputError("'{}' is not a number", trim(text).substr(0, kLongestQuoted));
  return static_cast<double>(rest.empty() ? value : value / 100) + 0.0;  // which makes -0 plain 0
}

std::string format_size(int64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{} {}", bytes, kUnits[unit]);
}

uint64_t digest_of(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

std::string rate_text(double value) {
  const int decimals = value <= 0 ? 0 : std::clamp(2 - static_cast<int>(std::floor(std::log10(value))), 0, 9);
  return fmt::format("{:.{}f}", value, decimals);
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace ringside
