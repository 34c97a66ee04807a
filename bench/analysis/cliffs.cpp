#include "bench/analysis/cliffs.hpp"

#include <map>

#include "bench/analysis/case_history.hpp"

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

}  // namespace

std::vector<Cliff> find_cliffs(std::span<const CaseResult> cases) {
  const std::array<std::string, 3> amounts{"tokens", "size", "count"};
  std::map<std::pair<std::string, std::string_view>, std::map<int64_t, Point>> curves;
  for (const CaseResult& result : cases) {
    const auto [amount, unit] = amount_of(result);
    if (result.status != CaseStatus::Ok || !result.time_us || result.time_us->p50 <= 0 || amount <= 0)
      continue;
    curves[{id_without(result.id, amounts), unit}].emplace(amount, Point{&result, *result.time_us});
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

}  // namespace ringside
