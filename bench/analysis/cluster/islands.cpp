// The groups come from correlation clustering: a sound pair pulls its ends together, a slow one pushes them
// apart, and endpoints and whole clusters move for as long as that gains anything.
#include "bench/analysis/cluster/islands.hpp"

#include <fmt/format.h>

#include <map>
#include <numeric>

#include "bench/analysis/cluster/verdict.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

constexpr int kFewestCrossings = 4;

double worst_loss_of(const GradedPair& pair, bool rechecks) {
  const double best = pair.worse().loss;
  return rechecks ? std::max<double>({best, pair.up.worst_loss, pair.down.worst_loss}) : best;
}

bool is_slow(const GradedPair& pair, const GradedTest& test, bool rechecks) {
  return pair.bad || (!pair.cleared() && worst_loss_of(pair, rechecks) > test.least_loss);
}

struct Edge {
  int other;
  int pull;  // 1 or -1
};

// Endpoints that measured pairs join, directly or not. Its members are numbered from 0.
struct Pool {
  std::vector<int> endpoints;
  std::vector<std::vector<Edge>> edges;
};

class DisjointSets {
 public:
  explicit DisjointSets(size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

  int find(int item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }
  void join(int a, int b) { parents_[find(a)] = find(b); }

 private:
  std::vector<int> parents_;
};

// Only those that have enough slow pairs to fall apart.
std::map<int, Pool> troubled_pools(const GradedTest& test, const PairResults& results) {
  const size_t count = results.endpoints.size();
  DisjointSets sets(count);
  for (const GradedPair& pair : test.pairs) sets.join(pair.low, pair.high);
  std::vector<int> slow_pairs(count);
  for (const GradedPair& pair : test.pairs)
    slow_pairs[sets.find(pair.low)] += is_slow(pair, test, results.rechecks) ? 1 : 0;
  std::map<int, Pool> pools;
  std::vector<int> places(count);
  for (int end = 0; end < std::ssize(places); ++end) {
    if (slow_pairs[sets.find(end)] < kFewestCrossings) continue;
    Pool& pool = pools[sets.find(end)];
    places[end] = static_cast<int>(pool.endpoints.size());
    pool.endpoints.push_back(end);
    pool.edges.emplace_back();
  }
  for (const GradedPair& pair : test.pairs) {
    const auto pool = pools.find(sets.find(pair.low));
    if (pool == pools.end() || pair.failed_with_round) continue;
    const int pull = is_slow(pair, test, results.rechecks) ? -1 : 1;
    pool->second.edges[places[pair.low]].push_back({places[pair.high], pull});
    pool->second.edges[places[pair.high]].push_back({places[pair.low], pull});
  }
  return pools;
}

class Clustering {
 public:
  explicit Clustering(const Pool& pool) : edges_(pool.edges), labels_(edges_.size()), pulls_(edges_.size()) {
    std::iota(labels_.begin(), labels_.end(), 0);
    for (bool moved = true; moved;) {
      moved = false;
      for (int member = 0; member < std::ssize(labels_); ++member) moved |= move({&member, 1});
      for (const auto& [label, members] : clusters()) moved |= move(members);
    }
  }

  [[nodiscard]] int label(int member) const { return labels_[member]; }

  [[nodiscard]] std::map<int, std::vector<int>> clusters() const {
    std::map<int, std::vector<int>> all;
    for (int member = 0; member < std::ssize(labels_); ++member) all[labels_[member]].push_back(member);
    return all;
  }

 private:
  // To the cluster that pulls them most, or to a new one where all push. They have one label.
  bool move(std::span<const int> members) {
    const int own = labels_[members[0]];
    for (const int member : members) labels_[member] = -1;
    std::vector<int> touched;
    for (const int member : members) {
      for (const Edge& edge : edges_[member]) {
        const int label = labels_[edge.other];
        if (label < 0) continue;
        pulls_[label] += edge.pull;
        touched.push_back(label);
      }
    }
    int best = own;
    for (const int label : touched) best = pulls_[label] > pulls_[best] ? label : best;
    if (pulls_[best] < 0) {
      best = static_cast<int>(pulls_.size());
      pulls_.push_back(0);
    }
    for (const int label : touched) pulls_[label] = 0;
    for (const int member : members) labels_[member] = best;
    return best != own;
  }

  const std::vector<std::vector<Edge>>& edges_;
  std::vector<int> labels_;
  std::vector<int> pulls_;  // by label; all 0 between moves
};

// Empty unless every cluster of two or more is sound inside, slow to the others, and has its hosts to itself.
std::vector<std::vector<int>> islands_of(const Pool& pool, const PairResults& results) {
  const Clustering clustering(pool);
  std::map<int, std::vector<int>> clusters = clustering.clusters();
  std::erase_if(clusters, [](const auto& cluster) { return cluster.second.size() < 2; });
  std::map<std::string_view, int> label_of_host;
  std::vector<std::vector<int>> islands;
  for (const auto& [label, members] : clusters) {
    std::array<int, 2> inside{};  // sound and slow
    std::array<int, 2> across{};
    std::vector<int>& island = islands.emplace_back();
    for (const int member : members) {
      for (const Edge& edge : pool.edges[member]) {
        const int other = clustering.label(edge.other);
        if (clusters.contains(other)) ++(other == label ? inside : across)[edge.pull < 0 ? 1 : 0];
      }
      island.push_back(pool.endpoints[member]);
      if (label_of_host.try_emplace(results.endpoints[island.back()].host, label).first->second != label)
        return {};
    }
    if (across[1] < std::max(kFewestCrossings, 3 * across[0]) || 9 * inside[1] > inside[0]) return {};
  }
  return islands;
}

using HostLists = std::vector<std::vector<std::string>>;

struct Split {
  std::set<int> rails;
  int inside = 0;
  int across = 0;
  int sound_alone = 0;
  int failed = 0;
  std::vector<double> losses;  // of the slow pairs across
};

Suspect suspect_for(const HostLists& groups, const Split& split, bool on_every_rail, const GradedTest& test) {
  std::vector<std::string> names;
  for (const std::vector<std::string>& hosts : groups)
    names.push_back(fmt::format("{} with {}", hosts.size(), hosts[0]));
  Suspect suspect{.kind = SuspectKind::Groups, .title = "of hosts: " + some_of(names), .groups = groups};
  if (!on_every_rail) suspect.title += fmt::format(", on local rank {}", fmt::join(split.rails, ", "));
  if (!on_every_rail && split.rails.size() == 1) suspect.rail = *split.rails.begin();
  suspect.strength =
      std::accumulate(split.losses.begin(), split.losses.end(), static_cast<double>(split.failed));
  std::string text = fmt::format("{}: {} of the {} pairs between the groups are bad", test.summary.heading(),
                                 std::ssize(split.losses) + split.failed, split.across);
  if (!split.losses.empty()) text += ", at " + test.summary.against_typical(median(split.losses));
  if (split.failed > 0) text += fmt::format(", of which {} failed", split.failed);
  text += fmt::format("; the groups are sound within, over {} pairs", split.inside);
  if (split.sound_alone > 0)
    text +=
        fmt::format("; {} were sound alone, so they share an uplink that is too narrow", split.sound_alone);
  suspect.evidence = {text};
  for (size_t i = 0; i < groups.size(); ++i)
    suspect.evidence.push_back(fmt::format("group {}: {}", i + 1, some_of(groups[i], 32)));
  return suspect;
}

// Leaving out a few hosts saves the rest. Leaving out half does not.
void exclude_few(const HostLists& groups, std::vector<std::string>& exclude) {
  size_t hosts = 0;
  for (const std::vector<std::string>& group : groups) hosts += group.size();
  if (4 * groups[0].size() < 3 * hosts) return;
  for (const std::vector<std::string>& group : std::span(groups).subspan(1))
    exclude.insert(exclude.end(), group.begin(), group.end());
}

}  // namespace

// Routes differ in length by design, so latencies make no islands.
Islands find_islands(const GradedTest& test, const PairResults& results) {
  Islands found;
  if (!test.comparable || test.summary.of_latency ||
      test.summary.slow + test.summary.failed + test.uneven < kFewestCrossings)
    return found;
  int number = 0;
  const std::set<int> rails =
      slow_rails(test, results);  // there, pairs near the threshold fall into groups by chance
  for (const auto& [root, pool] : troubled_pools(test, results)) {
    if (rails.contains(results.endpoints[root].local_rank)) continue;
    for (const std::vector<int>& island : islands_of(pool, results)) {
      found.of_endpoint.resize(results.endpoints.size(), -1);
      for (const int end : island) found.of_endpoint[end] = number;
      ++number;
    }
  }
  return found;
}

Blame blame_islands(const Islands& islands, const GradedTest& test, const PairResults& results) {
  if (islands.of_endpoint.empty()) return {};
  DisjointSets pools(results.endpoints.size());
  for (const GradedPair& pair : test.pairs) pools.join(pair.low, pair.high);
  std::set<int> all_pools;
  for (const GradedPair& pair : test.pairs) all_pools.insert(pools.find(pair.low));

  std::map<int, std::map<int, std::vector<std::string>>> hosts;  // by pool and island
  for (int end = 0; end < std::ssize(islands.of_endpoint); ++end) {
    if (islands.of_endpoint[end] < 0) continue;
    std::vector<std::string>& names = hosts[pools.find(end)][islands.of_endpoint[end]];
    if (names.empty() || names.back() != results.endpoints[end].host)
      names.push_back(results.endpoints[end].host);
  }
  std::map<HostLists, Split> splits;
  std::map<int, Split*> split_of_pool;
  for (const auto& [pool, by_island] : hosts) {
    HostLists groups;
    for (const auto& [island, names] : by_island) groups.push_back(names);
    std::ranges::sort(groups, [](const auto& a, const auto& b) {
      return a.size() != b.size() ? a.size() > b.size() : a < b;
    });
    split_of_pool[pool] = &splits[groups];
    splits[groups].rails.insert(results.endpoints[pool].local_rank);
  }
  for (const GradedPair& pair : test.pairs) {
    if (islands.of_endpoint[pair.low] < 0 || islands.of_endpoint[pair.high] < 0) continue;
    Split& split = *split_of_pool.at(pools.find(pair.low));
    ++(islands.are_crossed_by(pair) ? split.across : split.inside);
    if (!islands.are_crossed_by(pair) || !is_slow(pair, test, results.rechecks)) continue;
    split.sound_alone += pair.bad ? 0 : 1;
    split.failed += pair.worse().failed ? 1 : 0;
    if (!pair.worse().failed) split.losses.push_back(worst_loss_of(pair, results.rechecks));
  }
  Blame blame;
  for (const auto& [groups, split] : splits) {
    const bool on_every_rail = split.rails.size() == all_pools.size() || split.rails.contains(-1);
    blame.suspects.push_back(suspect_for(groups, split, on_every_rail, test));
    exclude_few(groups, blame.exclude);
  }
  return blame;
}

}  // namespace ringside
