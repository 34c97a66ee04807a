// A history, written for people, for CI systems and for monitoring.
#pragma once

#include "bench/model/history.hpp"

namespace ringside {

// "fail: 2 slower, 1 vanished; threshold 5%"
std::string history_headline(const History& history);

// "15.2% slower from 2026-02-25, 10.0 to 11.5 us", without the case's id.
std::string change_text(const Change& change, const History& history);

// Sentences: the problems, the notes, what was not judged, and how small a step would have been found.
std::vector<std::string> history_summary(const History& history);

std::string history_to_table(const History& history);
std::string history_to_markdown(const History& history);
std::string history_to_junit(const History& history);
std::string history_to_prometheus(const History& history);

// `with_times` adds each case's time in each night, and its fitted stretches, for a page to draw.
std::string history_to_json(const History& history, bool with_times = false);

}  // namespace ringside
