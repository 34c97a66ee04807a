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

// What grows along a curve; 0 where the case has no such thing.
int64_t amount_of(const CaseResult& result) {
  for (const char* name : {"tokens", "size_bytes", "count"}) {
    if (const auto* amount = std::get_if<int64_t>(find_field(result.params, name))) return *amount;
  }
  return 0;
}

}  // namespace

std::vector<Cliff> find_cliffs(std::span<const CaseResult> cases) {
  const std::array<std::string, 3> amounts{"tokens", "size", "count"};
  std::map<std::string, std::map<int64_t, Point>> curves;
  for (const CaseResult& result : cases) {
    if (result.status != CaseStatus::Ok || !result.time_us || result.time_us->p50 <= 0 ||
        amount_of(result) <= 0)
      continue;
    curves[id_without(result.id, amounts)].emplace(amount_of(result), Point{&result, *result.time_us});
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
