// Looks through text as programs print it. For numbers that people type, with units, see model/text.hpp.
#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

namespace ringside {

inline constexpr size_t kNone = std::string_view::npos;
inline constexpr std::string_view kDigits = "0123456789";

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != kNone; }
inline bool contains(std::string_view text, char letter) { return text.find(letter) != kNone; }
inline bool has_only(std::string_view text, std::string_view letters) {
  return text.find_first_not_of(letters) == kNone;
}

// As far as the first of these letters, or else all of the text.
inline std::string_view up_to(std::string_view text, std::string_view letters) {
  return text.substr(0, text.find_first_of(letters));
}

// Empty where the text lacks the label.
inline std::string_view text_after(std::string_view text, std::string_view label) {
  const size_t at = text.find(label);
  return at == kNone ? std::string_view() : text.substr(at + label.size());
}

// Absent unless all of the text is one finite number that a T can hold.
template <class T>
std::optional<T> bare_number(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) return {};
  return number;
}

}  // namespace ringside
