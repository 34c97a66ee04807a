// What a page says first: each verdict in a line, with the few figures behind it.
#pragma once

#include "bench/model/shown_run.hpp"

namespace ringside {

enum class Tone : uint8_t { Bad, Doubtful, Good };
template <>
inline constexpr auto kNames<Tone> = name_list("bad", "doubtful", "good");

struct Answer {
  Tone tone = Tone::Good;
  std::string subject;
  std::string verdict;
  std::vector<std::string> figures;
  std::vector<std::string> notes;
};

// The faults come first, then the history and the comparison, and then the other runs.
std::vector<Answer> answers_of(const Page& page);

}  // namespace ringside
