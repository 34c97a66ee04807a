// A run as the HTML page shows it.
#pragma once

#include <string>
#include <vector>

#include "bench/model/pairs.hpp"
#include "bench/model/result.hpp"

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
  std::vector<Cliff> cliffs;
  std::optional<Diagnosis> diagnosis;  // of a run of `links`
  std::vector<HeatMap> heat_maps;
  bool ranks_left_out = false;  // of its cases' lists
};

}  // namespace ringside
