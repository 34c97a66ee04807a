#include "bench/formats/escape.hpp"

#include <algorithm>
#include <cctype>

#include "bench/formats/json.hpp"

namespace ringside {

std::string json_string(std::string_view text) { return dump_json(text); }

std::string plain_text(std::string_view text) {
  auto plain = Json::parse(json_string(text)).get<std::string>();
  std::replace_if(
      plain.begin(), plain.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return plain;
}

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char c : plain_text(text)) {
    const bool special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    escaped += special ? "&#" + std::to_string(c) + ";" : std::string(1, c);
    // U+FFFE and U+FFFF are valid UTF-8 but not XML; this makes them U+FFFD.
    if (escaped.ends_with("\xEF\xBF\xBE") || escaped.ends_with("\xEF\xBF\xBF")) escaped.back() = '\xBD';
  }
  return escaped;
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
    if (!in_word && std::string_view("\\`*_[]|~$#!@").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string csv_text(std::string_view text) {
  std::string safe(text);
  if (!text.empty() && std::string_view("=+-@\t\r").find(text[0]) != std::string_view::npos)
    safe.insert(0, "'");
  if (safe.find_first_of(",;\t\"\r\n") == std::string::npos) return safe;
  std::string quoted = "\"";
  for (const char c : safe) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace ringside
