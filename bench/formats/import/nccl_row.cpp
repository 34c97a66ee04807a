#include "bench/formats/import/nccl_row.hpp"

#include <cctype>

namespace ringside {
namespace {

constexpr size_t kBlankHalf = 32;  // the spaces that stand for a half that was not run

bool is_time(std::string_view column) { return column == "time" || column == "cputime"; }
bool is_check(std::string_view column) { return column == "#wrong" || column == "error"; }

bool is_timestamp(std::string_view word) {
  return std::count(word.begin(), word.end(), '-') == 2 || std::count(word.begin(), word.end(), ':') == 2;
}

}  // namespace

bool NcclRow::begins(std::span<const std::string_view> words) {
  return words.size() >= 3 && whole_in(words[0]) && whole_in(words[1]) && !is_timestamp(words[2]) &&
         std::islower(static_cast<unsigned char>(words[2][0])) != 0;
}

NcclRow::NcclRow(const LogLine& line, const NcclLayout& layout)
    : first_line_(&line), columns_(layout.columns), in_place_first_(layout.in_place_first) {
  std::erase(columns_, "timestamp");
  extend(line);
  const auto first = std::find_if(columns_.begin(), columns_.end(), is_time);
  const auto second = first == columns_.end() ? first : std::find_if(first + 1, columns_.end(), is_time);
  if (second != columns_.end() && !complete() &&
      line.after(cells_[2]).find(std::string(kBlankHalf, ' ')) != std::string::npos) {
    columns_.erase(first, second);
    in_place_first_ = !in_place_first_;
  }
}

void NcclRow::extend(const LogLine& line) {
  for (const std::string_view word : words_of(line.text)) {
    const bool blank_redop =
        cells_.size() < columns_.size() && columns_[cells_.size()] == "redop" && number_in(word);
    if (blank_redop) cells_.emplace_back();
    if (!is_timestamp(word)) cells_.push_back(word);
  }
}

// rccl-tests leaves the columns after the last check empty for some collectives.
bool NcclRow::complete() const {
  const auto last = std::find_if(columns_.rbegin(), columns_.rend(),
                                 [](const auto& name) { return is_check(name) || name == "i_cv%"; });
  return cells_.size() >= static_cast<size_t>(columns_.rend() - last);
}

std::string_view NcclRow::cell(std::string_view column, size_t from) const {
  const auto at =
      static_cast<size_t>(std::find(columns_.begin() + from, columns_.end(), column) - columns_.begin());
  return at < std::min(columns_.size(), cells_.size()) ? cells_[at] : std::string_view();
}

bool NcclRow::read(std::vector<NcclTiming>& timings) const {
  NcclTiming half{whole_in(cells_[0]).value_or(0),
                  whole_in(cells_[1]).value_or(0),
                  std::string(cells_[2]),
                  std::string(cell("redop")),
                  static_cast<int>(whole_in(cell("root").substr(0, 8)).value_or(-1)),
                  in_place_first_};
  for (const auto& [column, name] :
       {std::pair{"algo", "algorithm"}, {"proto", "protocol"}, {"nchannels", "channels"}}) {
    if (!cell(column).empty()) half.resolved.emplace_back(name, std::string(cell(column)));
  }
  for (size_t at = 0; at < columns_.size(); ++at) {
    if (!is_time(columns_[at])) continue;
    const auto number = [&](std::string_view column) { return number_in(cell(column, at)); };
    const auto time_us = number(columns_[at]);
    const auto algbw = number("algbw");
    const auto busbw = number("busbw");
    const std::string_view wrong = cell("#wrong", at);
    const std::string_view delta =
        cell("error", at);  // older logs: the greatest difference, judged in the footer
    if (!time_us || *time_us < 0 || !algbw || !busbw ||
        (delta.empty() && wrong != "N/A" && !number_in(wrong)))
      return false;
    half.time_us = *time_us;
    half.cpu_time = columns_[at] == "cputime";
    half.algbw_gb_s = *algbw;
    half.busbw_gb_s = *busbw;
    half.wrong = delta.empty() || delta == "N/A" ? number_in(wrong) : 0;
    half.iterations_us.reset();
    if (const auto p99 = number("i_p99")) {
      half.iterations_us = {
          .min = number("i_min").value_or(*time_us), .max = number("i_max").value_or(*p99), .p99 = *p99};
    }
    timings.push_back(half);
    half.in_place = !half.in_place;
  }
  return cells_.size() <= columns_.size();
}

}  // namespace ringside
