#include "bench/analysis/cluster/diagnose.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "bench/analysis/cluster/blame.hpp"

namespace ringside {
namespace {

TestVerdict verdict_of(const GradedTest& test, const Blame& blame, double slow_share) {
  constexpr double kBlindSpot = 0.15;  // how much more than the threshold noise may hide
  TestVerdict result = test.summary;
  if (blame.unexplained > 0) {
    result.reason = fmt::format("no {}host stands out among {} slow or failed pairs",
                                blame.suspects.empty() ? "" : "other ", blame.unexplained);
  } else if (!test.comparable) {
    result.reason = "too few pairs to compare";
  } else if (!test.secondary && test.least_loss > slow_share + kBlindSpot) {
    result.reason = fmt::format("noise would hide a loss of {:.0f}%", 100 * test.least_loss);
  }
  if (!result.reason.empty()) result.verdict = Verdict::Inconclusive;
  if (!blame.suspects.empty()) result.verdict = Verdict::Suspects;
  return result;
}

// Where every rank of a host is a suspect, the host is.
void promote_ranks(std::vector<Suspect>& suspects, const std::map<std::string, size_t>& endpoints_on) {
  std::map<std::string, std::set<int>> accused_on;
  for (const Suspect& suspect : suspects) {
    if (suspect.kind == SuspectKind::Rank) accused_on[suspect.ends[0].host].insert(suspect.ends[0].rank);
  }
  for (Suspect& suspect : suspects) {
    Endpoint& end = suspect.ends[0];
    if (suspect.kind != SuspectKind::Rank || accused_on[end.host].size() < endpoints_on.at(end.host))
      continue;
    suspect.evidence[0] = fmt::format("rank {}: {}", end.rank, suspect.evidence[0]);
    suspect.kind = SuspectKind::Host;
    end.rank = -1;
  }
}

}  // namespace

Diagnosis diagnose_pairs(const PairResults& results, double slow_share) {
  Diagnosis diagnosis{.notes = results.notes};
  bool any_compared = false;
  for (const GradedTest& test : grade_pairs(results, slow_share)) {
    const Blame blame = assign_blame(test, results);
    diagnosis.suspects.insert(diagnosis.suspects.end(), blame.suspects.begin(), blame.suspects.end());
    diagnosis.tests.push_back(verdict_of(test, blame, slow_share));
    any_compared |= test.comparable;
    if (diagnosis.tests.back().verdict == Verdict::Inconclusive && (test.comparable || blame.unexplained > 0))
      diagnosis.verdict = Verdict::Inconclusive;
  }
  if (!any_compared) diagnosis.verdict = Verdict::Inconclusive;
  std::map<std::string, size_t> endpoints_on;
  for (const Endpoint& end : results.endpoints) ++endpoints_on[end.host];
  promote_ranks(diagnosis.suspects, endpoints_on);
  conclude(diagnosis, endpoints_on.size());
  return diagnosis;
}

void note_status(Diagnosis& diagnosis, const Report& report) {
  if (report.status == RunStatus::Ok) return;
  diagnosis.notes.push_back(fmt::format("the run's status is {}: {}", name_of(report.status), report.reason));
  if (diagnosis.verdict == Verdict::Healthy) diagnosis.verdict = Verdict::Inconclusive;
}

void conclude(Diagnosis& diagnosis, size_t hosts) {
  std::vector<Suspect> merged;
  std::map<std::pair<SuspectKind, std::string>, size_t> places;
  for (const Suspect& suspect : diagnosis.suspects) {
    const auto [place, fresh] = places.try_emplace({suspect.kind, suspect.name()}, merged.size());
    if (fresh) {
      merged.push_back(suspect);
      continue;
    }
    Suspect& known = merged[place->second];
    known.strength += suspect.strength;
    known.evidence.insert(known.evidence.end(), suspect.evidence.begin(), suspect.evidence.end());
    if (known.direction != suspect.direction) known.direction.clear();
  }
  std::stable_sort(merged.begin(), merged.end(),
                   [](const Suspect& a, const Suspect& b) { return a.strength > b.strength; });
  diagnosis.suspects = std::move(merged);
  if (!diagnosis.suspects.empty()) diagnosis.verdict = Verdict::Suspects;

  // A link is avoided by leaving out either end, so links come after the hosts that go anyway.
  std::set<std::string> excluded;
  for (const size_t ends : {1, 2}) {
    for (const Suspect& suspect : diagnosis.suspects) {
      if (hosts > 1 && suspect.ends.size() == ends && !excluded.contains(suspect.ends.back().host))
        excluded.insert(suspect.ends[0].host);
    }
  }
  diagnosis.exclude.assign(excluded.begin(), excluded.end());
}

Pairs pairs_to_recheck(const PairResults& results, double slow_share) {
  constexpr int kMostForAnEndpoint = 8;
  std::vector<GradedPair> bad;
  for (const GradedTest& test : grade_pairs(results, slow_share))
    std::copy_if(test.pairs.begin(), test.pairs.end(), std::back_inserter(bad),
                 [](const GradedPair& p) { return p.bad; });
  // Those that were alone before come first, so that a second look is at the same pairs.
  std::stable_sort(bad.begin(), bad.end(), [](const GradedPair& a, const GradedPair& b) {
    return std::pair(a.worse().alone, a.worse().loss) > std::pair(b.worse().alone, b.worse().loss);
  });
  Pairs chosen;
  std::set<std::pair<int, int>> seen;
  std::vector<int> turns(results.endpoints.size());
  for (const GradedPair& pair : bad) {
    if (std::max(turns[pair.low], turns[pair.high]) == kMostForAnEndpoint ||
        !seen.emplace(pair.low, pair.high).second)
      continue;
    chosen.emplace_back(pair.low, pair.high);
    ++turns[pair.low];
    ++turns[pair.high];
  }
  return chosen;
}

std::vector<HeatMap> heat_maps(const PairResults& results) {
  constexpr int kMostCellsASide = 64;
  const auto count = static_cast<int>(results.endpoints.size());
  std::vector<HeatMap> maps;
  for (const GradedTest& test : grade_pairs(results, kDefaultSlowShare)) {
    if (test.summary.metric != "bandwidth") continue;
    HeatMap map{test.summary.test, test.summary.typical, (count + kMostCellsASide - 1) / kMostCellsASide};
    for (const Endpoint& end : results.endpoints) map.labels.push_back(end.label());
    std::map<std::pair<int, int>, HeatMap::Cell> worst;
    const auto add = [&](int from, int to, const Way& way) {
      if (!way.measured) return;
      const HeatMap::Cell cell{from / map.block, to / map.block, from, to, 1 - way.loss};
      HeatMap::Cell& known = worst.try_emplace({cell.row, cell.column}, cell).first->second;
      if (cell.share < known.share) known = cell;
    };
    for (const GradedPair& pair : test.pairs) {
      add(pair.low, pair.high, pair.up);
      add(pair.high, pair.low, pair.down);
    }
    for (const auto& entry : worst) map.cells.push_back(entry.second);
    maps.push_back(std::move(map));
  }
  return maps;
}

}  // namespace ringside
