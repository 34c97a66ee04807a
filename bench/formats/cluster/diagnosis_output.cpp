#include "bench/formats/cluster/diagnosis_output.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/formats/escape.hpp"
#include "bench/formats/torch/traced_step_output.hpp"

namespace ringside {
namespace {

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

std::string strings_to_json(const std::vector<std::string>& texts) { return json_list(texts, json_string); }

std::string suspect_to_json(const Suspect& suspect) {
  std::vector<std::string> hosts;
  std::vector<int> ranks;
  for (const Endpoint& end : suspect.ends) {
    if (!end.host.empty()) hosts.push_back(end.host);
    if (end.rank >= 0) ranks.push_back(end.rank);
  }
  return fmt::format(
      R"({{"kind": "{}", "name": {}, "hosts": {}, "ranks": [{}], "direction": {}, "strength": {:.4g}, )"
      R"("evidence": {}, "ends": {}, "places": {}, "rail": {}, "groups": {}}})",
      name_of(suspect.kind), json_string(suspect.name()), strings_to_json(hosts), fmt::join(ranks, ", "),
      text_or_null(suspect.direction), suspect.strength, strings_to_json(suspect.evidence),
      json_list(suspect.ends, end_to_json), strings_to_json(places_of(suspect)), place_or_null(suspect.rail),
      json_list(suspect.groups, strings_to_json));
}

std::string test_to_json(const TestVerdict& test) {
  return fmt::format(
      R"({{"test": {}, "metric": "{}", "verdict": "{}", "reason": {}, "pairs": {}, "slow": {}, )"
      R"("failed": {}, "typical": {:.5g}, "noise": {:.3g}, "unit": {}}})",
      json_string(test.test), test.metric(), name_of(test.verdict), json_string(test.reason), test.pairs,
      test.slow, test.failed, test.typical, test.noise, text_or_null(test.unit));
}

std::string number_or_null(std::optional<double> value) {
  return value ? fmt::format("{:.6g}", *value) : "null";
}

std::string figure_to_json(const Figure& figure) {
  return fmt::format(R"({{"stage": {}, "what": {}, "id": {}, "unit": {}, "measured": {:.6g}, "slowest": {}, )"
                     R"("expected": {}, "limit": {}, "not_judged": {}}})",
                     text_or_null(figure.stage), json_string(figure.what), text_or_null(figure.id),
                     json_string(figure.unit), figure.measured, number_or_null(figure.slowest),
                     number_or_null(figure.expected), text_or_null(figure.limit),
                     text_or_null(figure.why_not_judged));
}

std::string case_to_json(const Figure& figure) {
  return fmt::format(
      R"({{"id": {}, "busbw_gb_s": {:.6g}, "expected_busbw_gb_s": {}, "limit": {}, "not_judged": {}}})",
      json_string(figure.id), figure.measured, number_or_null(figure.expected), text_or_null(figure.limit),
      text_or_null(figure.why_not_judged));
}

std::vector<Figure> figures_where(const Diagnosis& diagnosis, bool Figure::*holds) {
  std::vector<Figure> chosen;
  std::ranges::copy_if(diagnosis.figures, std::back_inserter(chosen), holds);
  return chosen;
}

// Empty where nothing has an expected figure, since the run's own table has the rest.
std::string figures_to_text(const Diagnosis& diagnosis) {
  const std::vector<Figure> figures = figures_where(diagnosis, &Figure::leads);
  if (std::ranges::none_of(figures, [](const Figure& figure) { return figure.expected.has_value(); }))
    return {};
  TextRows rows{{"figure", "measured", "expected", "share", "limit"}};
  for (const Figure& figure : figures) {
    rows.push_back({(figure.stage.empty() ? "" : figure.stage + ": ") + figure.what,
                    rate_text(figure.measured) + " " + figure.unit,
                    figure.expected ? rate_text(*figure.expected) : "-",
                    figure.expected ? fmt::format("{:.0f}%", 100 * figure.measured / *figure.expected) : "-",
                    figure.expected ? figure.limit : figure.why_not_judged});
  }
  return aligned(rows);
}

std::string heat_map_to_json(const HeatMap& map) {
  const auto cell = [](const HeatMap::Cell& c) {
    return fmt::format("[{},{},{},{},{:.4f},{}]", c.row, c.column, c.from, c.to, c.share, c.gb_s);
  };
  return fmt::format(R"({{"test": {}, "typical_gb_s": {:.4g}, "block": {}, "labels": {}, "cells": {}}})",
                     json_string(map.test), map.typical_gb_s, map.block, strings_to_json(map.labels),
                     json_list(map.cells, cell, ","));
}

}  // namespace

std::vector<std::string> places_of(const Suspect& suspect) {
  constexpr std::array kSources{"unknown", " (the nearest; which was used is not known)",
                                " (from NCCL's log)"};
  std::vector<std::string> places;
  for (const Endpoint& end : suspect.ends) {
    if (end.local_rank < 0) continue;
    places.push_back(fmt::format("host {}, local rank {}, GPU {}", end.host, end.local_rank,
                                 end.gpu.empty() ? "unknown" : end.gpu));
    if (suspect.kind != SuspectKind::Gpu)
      places.back() +=
          fmt::format(", NIC {}{}", end.nic.names, kSources[static_cast<size_t>(end.nic.source)]);
  }
  return places;
}

std::string diagnosis_to_text(const Diagnosis& diagnosis) {
  constexpr size_t kMostShown = 20;
  std::string text = (diagnosis.step ? step_to_text(*diagnosis.step) : "") + figures_to_text(diagnosis);
  const auto line = [&](const std::string& words) { text += plain_text(words) + '\n'; };
  for (const TestVerdict& test : diagnosis.tests) {
    line(fmt::format("{}, {}: {}{}; {} pairs, {} slow, {} failed; typical {}, noise {:.1f}%", test.test,
                     test.metric(), name_of(test.verdict),
                     test.reason.empty() ? "" : " (" + test.reason + ")", test.pairs, test.slow, test.failed,
                     test.with_unit(test.typical), 100 * test.noise));
  }
  for (const std::string& note : diagnosis.notes) line("note: " + note);
  for (const std::string& gap : diagnosis.not_judged) line("not judged: " + gap);
  line(fmt::format("verdict: {}", name_of(diagnosis.verdict)));
  for (size_t i = 0; i < std::min(diagnosis.suspects.size(), kMostShown); ++i) {
    const Suspect& suspect = diagnosis.suspects[i];
    line(fmt::format("{}. {} {}", i + 1, name_of(suspect.kind), suspect.name()));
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
"figures": {},
"cases": {},
"step": {},
"notes": {},
"not_judged": {}}}
)",
      name_of(diagnosis.verdict), json_list(diagnosis.suspects, suspect_to_json, ",\n"),
      strings_to_json(diagnosis.exclude), json_list(diagnosis.tests, test_to_json, ",\n"),
      json_list(figures_where(diagnosis, &Figure::leads), figure_to_json, ",\n"),
      json_list(figures_where(diagnosis, &Figure::is_bus_bandwidth), case_to_json, ",\n"),
      diagnosis.step ? step_to_json(*diagnosis.step) : "null", strings_to_json(diagnosis.notes),
      strings_to_json(diagnosis.not_judged));
}

std::string heat_maps_to_json(const std::vector<HeatMap>& maps) { return json_list(maps, heat_map_to_json); }

}  // namespace ringside
