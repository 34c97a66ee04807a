#include "bench/formats/cluster/diagnosis_output.hpp"

#include <fmt/format.h>

#include <array>

#include "bench/formats/escape.hpp"

namespace ringside {
namespace {

const char* word_for(Verdict verdict) {
  return std::array{"healthy", "suspects", "inconclusive"}[static_cast<size_t>(verdict)];
}

const char* word_for(SuspectKind kind) {
  return std::array{"host", "rank", "link", "direction", "late_rank"}[static_cast<size_t>(kind)];
}

template <class Item, class Write>
std::string json_list(const std::vector<Item>& items, Write write, const char* separator = ", ") {
  std::string text;
  for (const Item& item : items) text += (text.empty() ? "" : separator) + write(item);
  return "[" + text + "]";
}

std::string suspect_to_json(const Suspect& suspect) {
  std::vector<int> ranks;
  for (const Endpoint& end : suspect.ends) {
    if (end.rank >= 0) ranks.push_back(end.rank);
  }
  return fmt::format(
      R"({{"kind": "{}", "name": {}, "hosts": {}, "ranks": [{}], "direction": {}, "strength": {:.4g}, "evidence": {}}})",
      word_for(suspect.kind), json_string(suspect.name()),
      json_list(suspect.ends, [](const Endpoint& end) { return json_string(end.host); }),
      fmt::join(ranks, ", "), suspect.direction.empty() ? "null" : json_string(suspect.direction),
      suspect.strength, json_list(suspect.evidence, json_string));
}

std::string test_to_json(const TestVerdict& test) {
  return fmt::format(
      R"({{"test": {}, "metric": "{}", "verdict": "{}", "reason": {}, "pairs": {}, "slow": {}, )"
      R"("failed": {}, "typical": {:.5g}, "noise": {:.3g}}})",
      json_string(test.test), test.metric, word_for(test.verdict), json_string(test.reason), test.pairs,
      test.slow, test.failed, test.typical, test.noise);
}

std::string heat_map_to_json(const HeatMap& map) {
  const auto cell = [](const HeatMap::Cell& c) {
    return fmt::format("[{},{},{},{},{:.3f}]", c.row, c.column, c.from, c.to, c.share);
  };
  return fmt::format(R"({{"test": {}, "typical_gb_s": {:.5g}, "block": {}, "labels": {}, "cells": {}}})",
                     json_string(map.test), map.typical_gb_s, map.block, json_list(map.labels, json_string),
                     json_list(map.cells, cell, ","));
}

}  // namespace

std::string diagnosis_to_text(const Diagnosis& diagnosis) {
  constexpr size_t kMostShown = 20;
  std::string text;
  const auto line = [&](const std::string& words) { text += plain_text(words) + '\n'; };
  for (const TestVerdict& test : diagnosis.tests) {
    line(fmt::format("{}, {}: {}{}; {} pairs, {} slow, {} failed; typical {:.4g}, noise {:.1f}%", test.test,
                     test.metric, word_for(test.verdict), test.reason.empty() ? "" : " (" + test.reason + ")",
                     test.pairs, test.slow, test.failed, test.typical, 100 * test.noise));
  }
  for (const std::string& note : diagnosis.notes) line("note: " + note);
  line(fmt::format("verdict: {}", word_for(diagnosis.verdict)));
  for (size_t i = 0; i < std::min(diagnosis.suspects.size(), kMostShown); ++i) {
    const Suspect& suspect = diagnosis.suspects[i];
    line(fmt::format("{}. {} {}", i + 1, word_for(suspect.kind), suspect.name()));
    for (const std::string& evidence : suspect.evidence) text += "     " + plain_text(evidence) + '\n';
  }
  if (diagnosis.suspects.size() > kMostShown)
    line(fmt::format("and {} more, which 'ringside diagnose --json FILE' lists",
                     diagnosis.suspects.size() - kMostShown));
  if (!diagnosis.exclude.empty()) line(fmt::format("exclude: {}", fmt::join(diagnosis.exclude, ",")));
  return text;
}

std::string diagnosis_to_json(const Diagnosis& diagnosis) {
  return fmt::format(
      R"({{"schema": 1, "verdict": "{}",
"suspects": {},
"exclude": {},
"tests": {},
"notes": {}}}
)",
      word_for(diagnosis.verdict), json_list(diagnosis.suspects, suspect_to_json, ",\n"),
      json_list(diagnosis.exclude, json_string), json_list(diagnosis.tests, test_to_json, ",\n"),
      json_list(diagnosis.notes, json_string));
}

std::string heat_maps_to_json(const std::vector<HeatMap>& maps) { return json_list(maps, heat_map_to_json); }

}  // namespace ringside
