#include "bench/analysis/cluster/diagnose.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "bench/analysis/cluster/blame.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

// Why a test that accuses nobody is not healthy either. Empty where it is.
std::string doubt_about(const GradedTest& test, const Blame& blame, bool rechecks, double slow_share) {
  constexpr double kBlindSpot = 0.15;  // how much more than the threshold noise may hide
  const TestVerdict& summary = test.summary;
  if (blame.unexplained > 0)
    return fmt::format("no {}host stands out among {} slow or failed pairs",
                       blame.suspects.empty() ? "" : "other ", blame.unexplained);
  if (test.fast_pairs > 0)
    return fmt::format("two levels: {} pairs are near {:.4g}, and most near {:.4g}", test.fast_pairs,
                       against_fast_pairs(test).summary.typical, summary.typical);
  if (test.cleared > 0 && summary.failed == 0)
    return fmt::format("{} pairs failed with their rounds, and none fails alone", test.cleared);
  if (!test.comparable) return test.uneven > 0 ? "too few pairs to compare, and they disagree" : "";
  if (!rechecks && test.uneven > 0)
    return fmt::format(
        "the repeats of {} pairs disagree; if a column tells them apart, name it in --test-columns",
        test.uneven);
  if (test.uneven > std::max(2, summary.pairs / 10))
    return fmt::format("{} pairs are slow only among others, so they may share a bottleneck", test.uneven);
  if (!test.secondary && test.least_loss > slow_share + kBlindSpot)
    return fmt::format("noise would hide a loss of {:.0f}%", 100 * test.least_loss);
  return {};
}

// Takes the fast pairs as the standard where that names somebody. One or two do not outvote most of the
// hosts.
Blame blame_at_either_level(GradedTest& test, const PairResults& results) {
  Blame blame = assign_blame(test, results);
  if (test.fast_pairs == 0 || !blame.suspects.empty()) return blame;
  GradedTest regraded = against_fast_pairs(test);
  Blame other = assign_blame(regraded, results);
  if (other.suspects.empty() || (test.fast_pairs < 3 && 2 * other.suspects.size() > results.endpoints.size()))
    return blame;
  test = std::move(regraded);
  return other;
}

void add_test(Diagnosis& diagnosis, GradedTest& test, const PairResults& results, double slow_share) {
  const Blame blame = blame_at_either_level(test, results);
  diagnosis.suspects.insert(diagnosis.suspects.end(), blame.suspects.begin(), blame.suspects.end());
  diagnosis.exclude.insert(diagnosis.exclude.end(), blame.exclude.begin(), blame.exclude.end());
  TestVerdict& result = diagnosis.tests.emplace_back(test.summary);
  result.reason = doubt_about(test, blame, results.rechecks, slow_share);
  if (!result.reason.empty()) diagnosis.verdict = Verdict::Inconclusive;
  if (result.reason.empty() && !test.comparable) result.reason = "too few pairs to compare";
  if (!result.reason.empty()) result.verdict = Verdict::Inconclusive;
  if (!blame.suspects.empty()) result.verdict = Verdict::Suspects;
  if (results.rechecks && test.comparable && test.uneven > 0)
    diagnosis.notes.push_back(fmt::format("{}, {}: {} pairs were slow among others, but sound alone",
                                          result.test, result.metric, test.uneven));
}

// A host whose jobs died may have left no rows at all.
void note_thin_coverage(Diagnosis& diagnosis, const std::vector<int>& pairs_of, const PairResults& results) {
  if (pairs_of.empty()) return;
  const double usual = median(std::vector<double>(pairs_of.begin(), pairs_of.end()));
  for (size_t end = 0; end < pairs_of.size(); ++end) {
    if (2 * pairs_of[end] >= usual) continue;
    diagnosis.notes.push_back(fmt::format("{} is in only {} pairs, against a usual {:.0f}",
                                          results.endpoints[end].label(), pairs_of[end], usual));
    diagnosis.verdict = Verdict::Inconclusive;
  }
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
  std::vector<int> pairs_of(results.endpoints.size());
  for (GradedTest& test : grade_pairs(results, slow_share)) {
    add_test(diagnosis, test, results, slow_share);
    any_compared |= test.comparable;
    if (test.secondary) continue;
    for (const GradedPair& pair : test.pairs) {
      ++pairs_of[pair.low];
      ++pairs_of[pair.high];
    }
  }
  note_thin_coverage(diagnosis, pairs_of, results);
  if (results.rechecks && !results.endpoints.empty() && results.endpoints[0].rank < 0)
    diagnosis.notes.emplace_back(
        "only each host's first rank was measured; 'links --between ranks' covers the others");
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
  if (hosts > 1) excluded.insert(diagnosis.exclude.begin(), diagnosis.exclude.end());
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
  for (GradedTest& graded : grade_pairs(results, slow_share)) {
    const GradedTest test = against_fast_pairs(std::move(graded));
    std::copy_if(test.pairs.begin(), test.pairs.end(), std::back_inserter(bad),
                 [](const GradedPair& p) { return p.bad; });
  }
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
