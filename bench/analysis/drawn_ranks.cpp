#include "bench/analysis/drawn_ranks.hpp"

#include <algorithm>
#include <set>
#include <span>

namespace ringside {
namespace {

constexpr size_t kRanksOnPage = 40'000;  // about 6 MB
constexpr size_t kKeptPerBand = 3;

bool thin(std::vector<RankResult>& ranks, size_t most) {
  if (ranks.size() <= most) return false;
  const size_t bands = most / kKeptPerBand;
  std::vector<RankResult> kept;
  for (size_t i = 0; i < bands; ++i) {
    const size_t first = ranks.size() * i / bands;
    const auto band = std::span(ranks).subspan(first, ranks.size() * (i + 1) / bands - first);
    const auto [fastest, slowest] =
        std::ranges::minmax_element(band, {}, [](const RankResult& rank) { return rank.time_us.p50; });
    const auto latest = std::ranges::max_element(band, {}, &RankResult::late_us);
    for (const auto& rank : std::set{fastest, slowest, latest}) kept.push_back(*rank);
  }
  ranks = std::move(kept);
  return true;
}

// The page names the reasons for throttling, and not the GPUs.
void keep_reasons(ClockResult& clocks) {
  std::set<std::vector<std::string>> seen;
  std::vector<Throttling> kept;
  for (const Throttling& gpu : clocks.throttled) {
    if (seen.insert(gpu.reasons).second) kept.push_back(gpu);
  }
  clocks.throttled = std::move(kept);
  clocks.throttling_unknown.resize(std::min<size_t>(clocks.throttling_unknown.size(), 1));
}

}  // namespace

size_t ranks_drawn_per_list(const Report& report, size_t runs) {
  size_t lists = 0;
  for (const CaseResult& result : report.cases) lists += 1 + result.phases.size();
  return std::max(kKeptPerBand, kRanksOnPage / std::max<size_t>(1, lists * runs));
}

bool keep_drawn_ranks(CaseResult& result, size_t most) {
  bool thinned = thin(result.ranks, most);
  for (PhaseResult& phase : result.phases) thinned |= thin(phase.ranks, most);
  if (!thinned) return false;
  result.groups = std::vector<GroupResult>();
  if (result.clocks) keep_reasons(*result.clocks);
  return true;
}

}  // namespace ringside
