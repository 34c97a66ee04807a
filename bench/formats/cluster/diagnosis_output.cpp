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
  return std::array{"host", "rank", "link", "direction", "late_rank", "gpu", "rail", "groups", "cluster"}
      [static_cast<size_t>(kind)];
}

template <class Item, class Write>
std::string json_list(const std::vector<Item>& items, Write write, const char* separator = ", ") {
  std::string text;
  for (const Item& item : items) text += (text.empty() ? "" : separator) + write(item);
  return "[" + text + "]";
}

std::string text_or_null(const std::string& text) { return text.empty() ? "null" : json_string(text); }
std::string place_or_null(int place) { return place < 0 ? "null" : std::to_string(place); }

std::string end_to_json(const Endpoint& end) {
  return fmt::format(
      R"({{"host": {}, "rank": {}, "local_rank": {}, "gpu": {}, "nic": {}, "nic_source": {}}})",
      json_string(end.host), place_or_null(end.rank), place_or_null(end.local_rank), text_or_null(end.gpu),
      text_or_null(end.nic.names), text_or_null(kNicSourceNames[static_cast<size_t>(end.nic.source)]));
}

// A sentence for each end that is one known rank of its host.
std::vector<std::string> places_of(const Suspect& suspect) {
  constexpr std::array kSources{"unknown", " (the nearest; which was used is not known)",
                                " (from NCCL's log)"};
  std::vector<std::string> places;
  for (const Endpoint& end : suspect.ends) {
    if (end.local_rank < 0) continue;
    places.push_back(fmt::format("host {}, local rank {}, GPU {}, NIC {}{}", end.host, end.local_rank,
                                 end.gpu.empty() ? "unknown" : end.gpu, end.nic.names,
                                 kSources[static_cast<size_t>(end.nic.source)]));
  }
  return places;
}

std::string strings_to_json(const std::vector<std::string>& texts) { return json_list(texts, json_string); }

std::string suspect_to_json(const Suspect& suspect) {
  std::vector<int> ranks;
  for (const Endpoint& end : suspect.ends) {
    if (end.rank >= 0) ranks.push_back(end.rank);
  }
  return fmt::format(
      R"({{"kind": "{}", "name": {}, "hosts": {}, "ranks": [{}], "direction": {}, "strength": {:.4g}, )"
      R"("evidence": {}, "ends": {}, "places": {}, "rail": {}, "groups": {}}})",
      word_for(suspect.kind), json_string(suspect.name()),
      json_list(suspect.ends, [](const Endpoint& end) { return json_string(end.host); }),
      fmt::join(ranks, ", "), text_or_null(suspect.direction), suspect.strength,
      strings_to_json(suspect.evidence), json_list(suspect.ends, end_to_json),
      strings_to_json(places_of(suspect)), place_or_null(suspect.rail),
      json_list(suspect.groups, strings_to_json));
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
  for (const std::string& gap : diagnosis.not_judged) line("not judged: " + gap);
  line(fmt::format("verdict: {}", word_for(diagnosis.verdict)));
  for (size_t i = 0; i < std::min(diagnosis.suspects.size(), kMostShown); ++i) {
    const Suspect& suspect = diagnosis.suspects[i];
    line(fmt::format("{}. {} {}", i + 1, word_for(suspect.kind), suspect.name()));
    const auto detail = [&](const std::string& words) { text += "     " + plain_text(words) + '\n'; };
    for (const std::string& place : places_of(suspect)) detail(place);
    const size_t shown = std::min(suspect.evidence.size(), kMostShown);
    for (size_t j = 0; j < shown; ++j) detail(suspect.evidence[j]);
    if (shown < suspect.evidence.size()) detail(fmt::format("and {} more", suspect.evidence.size() - shown));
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
"notes": {},
"not_judged": {}}}
)",
      word_for(diagnosis.verdict), json_list(diagnosis.suspects, suspect_to_json, ",\n"),
      json_list(diagnosis.exclude, json_string), json_list(diagnosis.tests, test_to_json, ",\n"),
      strings_to_json(diagnosis.notes), strings_to_json(diagnosis.not_judged));
}

std::string heat_maps_to_json(const std::vector<HeatMap>& maps) { return json_list(maps, heat_map_to_json); }

}  // namespace ringside
