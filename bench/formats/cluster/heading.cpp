#include "bench/formats/cluster/heading.hpp"

#include <algorithm>
#include <cctype>

namespace ringside {

Heading::Heading(std::string_view text) {
  unsigned char last = ' ';
  for (const unsigned char c : text) {
    if (c == '%') words_.emplace_back("percent");
    if (std::isalnum(c) != 0) {
      if (std::isalnum(last) == 0 || (std::islower(last) != 0 && std::isupper(c) != 0)) words_.emplace_back();
      words_.back() += static_cast<char>(std::tolower(c));
    }
    last = c;
  }
  for (const std::string& word : words_) joined_ += word;
}

bool Heading::has_word(Words any) const { return std::ranges::find_first_of(words_, any) != words_.end(); }

bool Heading::is(Words any) const { return std::ranges::find(any, joined_) != any.end(); }

bool Heading::contains(Words any) const {
  return std::ranges::any_of(any,
                             [&](std::string_view part) { return joined_.find(part) != std::string::npos; });
}

bool Heading::ends_with(Words any) const {
  return std::ranges::any_of(any, [&](std::string_view part) { return joined_.ends_with(part); });
}

}  // namespace ringside
