// Numbers as programs print them. For those that people type, with units, see model/text.hpp.
#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

namespace ringside {

// Absent unless all of the text is one finite number that a T can hold.
template <class T>
std::optional<T> bare_number(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) return {};
  return number;
}

}  // namespace ringside
