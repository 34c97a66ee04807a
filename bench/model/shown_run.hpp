// What the HTML page shows.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "bench/model/acceptance.hpp"
#include "bench/model/history.hpp"
#include "bench/model/pairs.hpp"

namespace ringside {

struct Cliff {
  std::string id;
  std::string smaller_id;
  double drop = 0;  // the share of the smaller case's rate that is lost
};

struct ShownRun {
  std::string label;
  size_t launches = 1;  // pooled into `report`
  Report report;
  bool is_links = false;
  std::string gpus;  // in words, in place of the report's list
  std::vector<Cliff> cliffs;
  std::optional<Diagnosis> diagnosis;  // absent for a stage of `accept`, which has no verdict of its own
  std::vector<HeatMap> heat_maps;
  bool ranks_left_out = false;  // of its cases' lists
};

// One item of a spec, in words.
struct SpecLine {
  std::string what;
  std::string bought;  // empty where the spec does not say
  std::string found;
};

struct ShownAcceptance {
  Acceptance record;
  std::vector<SpecLine> spec;
  Diagnosis diagnosis;
  std::map<AcceptStage, std::vector<HeatMap>> heat_maps;
};

struct Page {
  std::vector<ShownAcceptance> acceptances;  // they come first
  std::vector<ShownRun> runs;
  std::optional<Comparison> comparison;  // of two of the runs
  std::optional<History> history;
  size_t runs_left_out = 0;
};

}  // namespace ringside
