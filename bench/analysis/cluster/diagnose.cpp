#include "bench/analysis/cluster/diagnose.hpp"

#include <fmt/core.h>

#include <map>

#include "bench/analysis/cluster/islands.hpp"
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
    return fmt::format("two levels: {} pairs are near {:.4g}, and most near {}", test.fast_pairs,
                       against_fast_pairs(test).summary.typical, summary.with_unit(summary.typical));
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
  std::vector<double> rates;
  for (const GradedPair& pair : test.pairs) rates.push_back(result.typical * (1 - pair.worse().loss));
  result.slowest = rates.empty() ? 0 : std::ranges::min(rates);
  result.middle = rates.empty() ? 0 : median(std::move(rates));
  result.reason = doubt_about(test, blame, results.rechecks, slow_share);
  if (!result.reason.empty()) diagnosis.verdict = Verdict::Inconclusive;
  if (result.reason.empty() && !test.comparable) result.reason = "too few pairs to compare";
  if (!test.comparable && !test.secondary)
    diagnosis.not_judged.push_back(fmt::format("{} has too few timed pairs to compare", result.test));
  if (!result.reason.empty()) result.verdict = Verdict::Inconclusive;
  if (!blame.suspects.empty()) result.verdict = Verdict::Suspects;
  if (results.rechecks && test.comparable && test.uneven > 0)
    diagnosis.notes.push_back(
        fmt::format("{}: {} pairs were slow among others, but sound alone", result.heading(), test.uneven));
}

// A host whose jobs died may have left only a few rows. A rail that few hosts have has fewer pairs.
void note_thin_coverage(Diagnosis& diagnosis, const std::vector<int>& pairs_of, const PairResults& results) {
  std::map<int, std::vector<size_t>> rails;
  for (size_t end = 0; end < pairs_of.size(); ++end) {
    if (pairs_of[end] > 0) rails[results.endpoints[end].local_rank].push_back(end);
  }
  for (const auto& [rail, ends] : rails) {
    std::vector<double> counts;
    for (const size_t end : ends) counts.push_back(pairs_of[end]);
    const double usual = median(std::move(counts));
    for (const size_t end : ends) {
      if (2 * pairs_of[end] >= usual) continue;
      diagnosis.not_judged.push_back(fmt::format("{} is in only {} pairs, against a usual {:.0f}",
                                                 results.endpoints[end].label(), pairs_of[end], usual));
      cast_doubt(diagnosis);
    }
  }
}

// Where every measured rank of a host is a suspect, the host is.
void promote_ranks(std::vector<Suspect>& suspects, const std::map<std::string, size_t>& endpoints_on) {
  std::map<std::string, std::set<int>> accused_on;
  for (const Suspect& suspect : suspects) {
    if (suspect.kind == SuspectKind::Rank) accused_on[suspect.ends[0].host].insert(suspect.ends[0].rank);
  }
  for (Suspect& suspect : suspects) {
    if (suspect.kind != SuspectKind::Rank) continue;
    Endpoint& end = suspect.ends[0];
    const size_t measured = endpoints_on.at(end.host);
    if (accused_on[end.host].size() < measured) continue;
    suspect.evidence[0] = fmt::format("rank {}: {}", end.rank, suspect.evidence[0]);
    suspect.kind = SuspectKind::Host;
    end.rank = -1;
    if (measured > 1) end = {end.host};  // no one GPU or NIC is to blame
  }
}

// A run of neighbouring hosts that are all slow, or all slow on one rail, has more likely one fault than
// many.
void join_neighbours(Diagnosis& diagnosis, const PairResults& results) {
  constexpr size_t kFewestNeighbours = 8;
  std::map<std::string, size_t> places;
  for (const Endpoint& end : results.endpoints) places.try_emplace(end.host, places.size());
  std::map<int, std::map<size_t, Suspect>> by_rail;  // -1 for whole hosts
  const auto rail_of_suspect = [](const Suspect& suspect) {
    return suspect.kind == SuspectKind::Host ? -1 : suspect.ends[0].local_rank;
  };
  const auto is_part = [](const Suspect& suspect) { return suspect.ends.size() == 1; };
  for (const Suspect& suspect : diagnosis.suspects) {
    if (is_part(suspect)) by_rail[rail_of_suspect(suspect)].emplace(places.at(suspect.ends[0].host), suspect);
  }
  for (const auto& [rail, suspects] : by_rail) {
    for (auto first = suspects.begin(), end = first; first != suspects.end(); first = end) {
      Suspect joined{.kind = SuspectKind::Groups, .rail = rail, .groups = {{}}};
      std::vector<std::string>& hosts = joined.groups[0];
      for (; end != suspects.end() && end->first == first->first + hosts.size(); ++end) {
        hosts.push_back(end->second.ends[0].host);
        joined.strength += end->second.strength;
      }
      if (hosts.size() < kFewestNeighbours || 2 * hosts.size() > places.size()) continue;
      joined.title = fmt::format("of hosts: {} from {} to {}", hosts.size(), hosts.front(), hosts.back());
      if (rail >= 0) joined.title += fmt::format(", on local rank {}", rail);
      joined.evidence = {"these neighbours are all slow, so look at what they share, such as a switch",
                         fmt::format("{}: {}", hosts.front(), first->second.evidence[0])};
      std::erase_if(diagnosis.suspects, [&, own_rail = rail](const Suspect& each) {
        return is_part(each) && rail_of_suspect(each) == own_rail &&
               std::ranges::count(hosts, each.ends[0].host) > 0;
      });
      diagnosis.exclude.insert(diagnosis.exclude.end(), hosts.begin(), hosts.end());
      diagnosis.suspects.push_back(std::move(joined));
    }
  }
}

bool all_reach(const GradedTest& test, double gb_s) {
  return std::ranges::all_of(test.pairs, [&](const GradedPair& pair) {
    return test.summary.typical * (1 - pair.worse().loss) >= gb_s;
  });
}

struct Recheck {
  GradedPair pair;
  int slow_rail = -1;  // the rail that it lies on, where all of that is slow or it falls into groups
};

// Each pair once, the worst first. Those that were alone before lead, so that a second look is at the same
// pairs.
std::vector<Recheck> bad_pairs(const PairResults& results, const Threshold& threshold) {
  std::vector<Recheck> bad;
  for (GradedTest& graded : grade_pairs(results, threshold)) {
    const GradedTest test = against_fast_pairs(std::move(graded));
    const std::set<int> rails = slow_rails(test, results);
    const Islands islands = find_islands(test, results);
    for (const GradedPair& pair : test.pairs) {
      const int rail = rail_of(pair, results);
      if (pair.bad)
        bad.push_back({pair, rails.contains(rail) || islands.are_crossed_by(pair) ? std::max(rail, 0) : -1});
    }
  }
  std::ranges::stable_sort(bad, std::greater(), [](const Recheck& each) {
    return std::pair(each.pair.worse().alone, each.pair.worse().loss);
  });
  std::set<std::pair<int, int>> seen;
  std::erase_if(bad,
                [&](const Recheck& each) { return !seen.emplace(each.pair.low, each.pair.high).second; });
  return bad;
}

PairList choose_rechecks(const std::vector<Recheck>& bad, size_t endpoints, int most_for_an_endpoint) {
  constexpr int kMostForARail = 8;
  PairList chosen;
  std::vector<int> turns(endpoints);
  std::map<int, int> turns_of_rail;
  for (const auto& [pair, slow_rail] : bad) {
    if (std::max(turns[pair.low], turns[pair.high]) == most_for_an_endpoint) continue;
    if (slow_rail >= 0 && ++turns_of_rail[slow_rail] > kMostForARail) continue;
    chosen.emplace_back(pair.low, pair.high);
    ++turns[pair.low];
    ++turns[pair.high];
  }
  return chosen;
}

}  // namespace

Diagnosis diagnose_pairs(const PairResults& results, const Threshold& threshold, double sound_gb_s) {
  Diagnosis diagnosis{.notes = results.notes, .not_judged = results.not_judged};
  bool any_compared = false;
  std::vector<int> pairs_of(results.endpoints.size());
  for (GradedTest& test : grade_pairs(results, threshold)) {
    if (!test.comparable && test.summary.test == kNetworkTest && !test.summary.of_latency)
      test.comparable = all_reach(test, sound_gb_s);
    add_test(diagnosis, test, results, threshold.share);
    any_compared |= test.comparable;
    if (test.secondary) continue;
    for (const GradedPair& pair : test.pairs) {
      ++pairs_of[pair.low];
      ++pairs_of[pair.high];
    }
  }
  note_thin_coverage(diagnosis, pairs_of, results);
  if (!any_compared) cast_doubt(diagnosis);
  std::map<std::string, size_t> endpoints_on;
  for (size_t end = 0; end < pairs_of.size(); ++end)
    endpoints_on[results.endpoints[end].host] += pairs_of[end] > 0 ? 1 : 0;
  promote_ranks(diagnosis.suspects, endpoints_on);
  join_neighbours(diagnosis, results);
  conclude(diagnosis, endpoints_on.size());
  return diagnosis;
}

// Pairs are measured alone one after another, so where many are bad each endpoint gets fewer turns.
PairList pairs_to_recheck(const PairResults& results, const Threshold& threshold) {
  constexpr size_t kAffordablePairs = 256;
  const std::vector<Recheck> bad = bad_pairs(results, threshold);
  PairList chosen;
  for (const int turns : {8, 4, 2}) {
    chosen = choose_rechecks(bad, results.endpoints.size(), turns);
    if (chosen.size() <= kAffordablePairs) break;
  }
  return chosen;
}

}  // namespace ringside
