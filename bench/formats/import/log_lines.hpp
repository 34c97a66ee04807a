// A job's output, less what launchers and NCCL's logging add to it.
#pragma once

#include <string>
#include <vector>

#include "bench/formats/scan.hpp"
#include "bench/model/text.hpp"

namespace ringside {

struct LogLine {
  size_t number = 0;
  std::string text;   // never blank
  bool ended = true;  // false for a last line with no line end

  [[nodiscard]] bool has(std::string_view part) const { return contains(text, part); }
  [[nodiscard]] bool is_comment() const { return trim(text).starts_with('#'); }
  // The trimmed text, less a comment's mark, which pasting often loses.
  [[nodiscard]] std::string_view unmarked() const { return is_comment() ? after("#") : trim(text); }
  // The trimmed text that follows `label`; empty where the line lacks it.
  [[nodiscard]] std::string_view after(std::string_view label) const { return trim(text_after(text, label)); }
  [[nodiscard]] std::string_view word_after(std::string_view label) const {
    return up_to(after(label), " \t");
  }
  // The number that follows `label`.
  [[nodiscard]] std::optional<double> number_after(std::string_view label) const;
  // Likewise for a count, from 0 to a billion.
  [[nodiscard]] std::optional<int> count_after(std::string_view label) const;
  [[nodiscard]] std::string quoted() const;  // "line 12: ...", for a message
};

std::vector<LogLine> log_lines(std::string_view text);

// Whether it is what people write in place of lines that they leave out: "...", "[snip]", "(62 more lines)".
bool is_elision(std::string_view text);

std::vector<std::string_view> words_of(std::string_view text);

// Throws InputError where a table has far more columns than any tool prints.
void check_width(const LogLine& header, size_t columns);

// Absent unless the whole word is a number that a measurement could be.
std::optional<double> number_in(std::string_view word);

// Absent unless the word is digits alone, and no more of them than a size has.
std::optional<int64_t> whole_in(std::string_view word);

}  // namespace ringside
