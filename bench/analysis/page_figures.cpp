#include "bench/analysis/page_figures.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "bench/model/case_key.hpp"

namespace ringside {
namespace {

constexpr double kLeastDrop = 0.2;

struct Point {
  const CaseResult* result;
  Summary time_us;
};

// What grows along a curve, with its unit; 0 where the case has no such thing.
std::pair<int64_t, std::string_view> amount_of(const CaseResult& result) {
  for (const char* unit : {"tokens", "size_bytes", "count"}) {
    if (const auto* amount = std::get_if<int64_t>(find_field(result.params, unit))) return {*amount, unit};
  }
  return {};
}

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
  std::erase_if(clocks.throttled, [&](const Throttling& gpu) { return !seen.insert(gpu.reasons).second; });
  clocks.throttled.shrink_to_fit();
  if (!clocks.throttling_unknown.empty()) clocks.throttling_unknown = {clocks.throttling_unknown.front()};
}

}  // namespace

std::vector<Cliff> find_cliffs(std::span<const CaseResult> cases) {
  std::map<std::pair<CaseKey, std::string_view>, std::map<int64_t, Point>> curves;
  for (const CaseResult& result : cases) {
    const auto [amount, unit] = amount_of(result);
    if (result.status != CaseStatus::Ok || !result.time_us || result.time_us->p50 <= 0 || amount <= 0)
      continue;
    curves[{CaseKey(result.id).curve(), unit}].emplace(amount, Point{&result, *result.time_us});
  }
  std::vector<Cliff> cliffs;
  for (const auto& [name, curve] : curves) {
    for (auto small = curve.begin(), large = std::next(small); large != curve.end(); small = large++) {
      const double growth = static_cast<double>(large->first) / static_cast<double>(small->first);
      const Summary& before = small->second.time_us;
      const Summary& after = large->second.time_us;
      const double drop = 1 - growth * before.p50 / after.p50;
      const bool apart = (after.p25 > 0 ? after.p25 : after.p50) > growth * before.p75;
      if (drop >= kLeastDrop && apart)
        cliffs.push_back({large->second.result->id, small->second.result->id, drop});
    }
  }
  return cliffs;
}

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
