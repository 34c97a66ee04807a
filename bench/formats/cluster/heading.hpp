// A column's heading as words in lower case: "Avg BusBW (GB/s)" is avg, bus, bw, gb and s.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringside {

class Heading {
 public:
  using Words = std::initializer_list<std::string_view>;

  explicit Heading(std::string_view text);

  [[nodiscard]] const std::vector<std::string>& words() const { return words_; }
  [[nodiscard]] bool has_word(Words any) const;

  // These take the words as one, with nothing between them.
  [[nodiscard]] bool is(Words any) const;
  [[nodiscard]] bool contains(Words any) const;
  [[nodiscard]] bool ends_with(Words any) const;

 private:
  std::vector<std::string> words_;
  std::string joined_;
};

}  // namespace ringside
