#include "bench/formats/escape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "bench/formats/json.hpp"
#include "bench/formats/scan.hpp"

namespace ringside {

std::string json_string(std::string_view text) { return dump_json(text); }

std::string plain_text(std::string_view text) {
  auto plain = Json::parse(json_string(text)).get<std::string>();
  std::ranges::replace_if(
      plain, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return plain;
}

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char c : plain_text(text)) {
    escaped += contains("<>&\"'", c) ? "&#" + std::to_string(c) + ";" : std::string(1, c);
    // U+FFFE and U+FFFF are valid UTF-8 but not XML; this makes them U+FFFD.
    if (escaped.ends_with("\xEF\xBF\xBE") || escaped.ends_with("\xEF\xBF\xBF")) escaped.back() = '\xBD';
  }
  return escaped;
}

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, xml_text(text));
}

std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char c : plain_text(text)) {
    if (c == '<' || c == '>' || c == '&') {
      escaped += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
      continue;
    }
    // An underscore after a letter or digit cannot open emphasis, and ids are full of those.
    const bool in_word =
        c == '_' && !escaped.empty() && std::isalnum(static_cast<unsigned char>(escaped.back())) != 0;
    if (!in_word && contains("\\`*_[]|~$#!@", c)) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string aligned(const TextRows& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) text += fmt::format("  {:{}}", plain_text(row[i]), widths[i]);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text + '\n';
}

std::string markdown_table(const std::vector<std::string>& heading, std::string_view alignment,
                           const TextRows& rows) {
  if (rows.empty()) return {};
  std::string text = fmt::format("\n| {} |\n{}\n", fmt::join(heading, " | "), alignment);
  for (const auto& row : rows) {
    for (const std::string& cell : row) text += fmt::format("| {} ", markdown_text(cell));
    text += "|\n";
  }
  return text;
}

std::string csv_text(std::string_view text) {
  std::string safe(text);
  if (!text.empty() && contains("=+-@\t\r", text[0])) safe.insert(0, "'");
  if (safe.find_first_of(",;\t\"\r\n") == kNone) return safe;
  std::string quoted = "\"";
  for (const char c : safe) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace ringside
