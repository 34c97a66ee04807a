// diagnose.hpp declares the function.
#include <map>

#include "bench/analysis/cluster/diagnose.hpp"

namespace ringside {
namespace {

constexpr int kMostCellsASide = 64;

using Cells = std::map<std::pair<int, int>, HeatMap::Cell>;  // by row and column

Cells worst_pairs(const GradedTest& test, int block) {
  Cells worst;
  const auto add = [&](int from, int to, const Way& way) {
    if (!way.measured) return;
    const HeatMap::Cell cell{from / block, to / block, from, to, 1 - way.loss};
    HeatMap::Cell& known = worst.try_emplace({cell.row, cell.column}, cell).first->second;
    if (cell.share < known.share) known = cell;
  };
  for (const GradedPair& pair : test.pairs) {
    add(pair.low, pair.high, pair.up);
    add(pair.high, pair.low, pair.down);
  }
  return worst;
}

// A direction is graded by its best row. Its share times the typical rate would be off in the last digit.
void add_figures(Cells& cells, const PairResults& results, const HeatMap& map) {
  const auto test = std::ranges::find(results.tests, map.test) - results.tests.begin();
  for (const PairResult& row : results.rows) {
    if (row.test != test || row.failed) continue;
    const auto found = cells.find({row.from / map.block, row.to / map.block});
    if (found == cells.end() || found->second.from != row.from || found->second.to != row.to) continue;
    found->second.gb_s = std::max(found->second.gb_s, row.bandwidth_gb_s);
  }
}

}  // namespace

std::vector<HeatMap> heat_maps(const PairResults& results) {
  const auto count = static_cast<int>(results.endpoints.size());
  std::vector<HeatMap> maps;
  for (const GradedTest& test : grade_pairs(results, {})) {
    if (test.summary.of_latency) continue;
    HeatMap map{test.summary.test, test.summary.typical, (count + kMostCellsASide - 1) / kMostCellsASide};
    for (const Endpoint& end : results.endpoints) map.labels.push_back(end.label());
    Cells cells = worst_pairs(test, map.block);
    add_figures(cells, results, map);
    for (const auto& entry : cells) map.cells.push_back(entry.second);
    maps.push_back(std::move(map));
  }
  return maps;
}

}  // namespace ringside
