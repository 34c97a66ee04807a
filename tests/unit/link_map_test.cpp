// Who meets whom in `links`, over which path, in which turn, and who is measured again.
#include "bench/measure/links/link_map.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "bench/analysis/cluster/diagnose.hpp"

namespace ringside {
namespace {

RunInfo run_with(const std::vector<int>& ranks_by_host) {
  RunInfo run;
  for (const int ranks : ranks_by_host) {
    HostInfo& host = run.hosts.emplace_back(HostInfo{"h" + std::to_string(run.hosts.size())});
    while (std::ssize(host.ranks) < ranks) host.ranks.push_back(run.ranks++);
  }
  return run;
}

TEST(LinkMap, EachRankMeetsEachCounterpartOnce) {
  const LinkMap map(run_with({4, 1, 3, 2, 3, 1, 2}), Pairing::Rails, Memory::Device);
  std::multiset<std::pair<int, int>> met;
  for (int round = 0; round < map.rounds(); ++round) {
    std::set<int> busy;
    for (const auto& [a, b] : map.round(round)) {
      EXPECT_TRUE(busy.insert(a).second && busy.insert(b).second);
      met.emplace(a, b);
    }
  }
  const std::vector<Endpoint>& ends = map.endpoints();
  for (int a = 0; a < std::ssize(ends); ++a) {
    for (int b = a + 1; b < std::ssize(ends); ++b)
      EXPECT_EQ(met.count({a, b}), ends[a].local_rank == ends[b].local_rank ? 1U : 0U) << a << " " << b;
  }
  EXPECT_EQ(map.rounds(), 7);
}

TEST(LinkMap, AQuickRunCoversEveryRankInFewRounds) {
  for (const int hosts : {2, 3, 5, 16, 17, 100, 1024, 1025}) {
    const LinkMap map(run_with(std::vector(hosts, 2)), Pairing::Rails, Memory::Device, Schedule::Sparse);
    EXPECT_LE(map.rounds(), 2 * std::log2(hosts) + 4) << hosts;
    std::vector<std::set<int>> partners(map.endpoints().size());
    for (int round = 0; round < map.rounds(); ++round) {
      std::set<int> busy;
      for (const auto& [a, b] : map.round(round)) {
        EXPECT_TRUE(busy.insert(a).second && busy.insert(b).second) << hosts;
        partners[a].insert(b);
        partners[b].insert(a);
      }
    }
    for (const std::set<int>& met : partners) EXPECT_GE(std::ssize(met), std::min(hosts - 1, 4)) << hosts;
  }
}

TEST(LinkMap, ThePathBetweenHostsIsTheCommunicators) {
  const LinkMap map(run_with({1, 1}), Pairing::Rails, Memory::Device);
  const auto path = [&](const Fields& resolved) { return map.path(0, 1, route_of(resolved), {}); };
  EXPECT_EQ(path({}), "NET");
  EXPECT_EQ(path({{"mnnvl", true}}), "MNNVL");
  EXPECT_EQ(path({{"mnnvl", true}, {"nics", "mlx5_0"}}), "NET");
}

TEST(LinkMap, ANicComesFromTheLogOrElseTheSurvey) {
  const LinkMap map(run_with({1, 1}), Pairing::Rails, Memory::Device);
  const HostTopology host{.gpus = {{.bus_id = "g", .numa = 1}},
                          .nics = {{.name = "far", .numa = 0}, {.name = "near", .numa = 1}},
                          .ranks = {{.gpu = "g"}}};
  const Topology topology{host, {.ranks = {{}}}};
  const auto nic = [&](int end, const Route& route) {
    const Nic found = map.nic(end, route, topology);
    return std::pair(found.names, found.source);
  };
  EXPECT_EQ(nic(0, {.nics = "far"}), std::pair(std::string("far"), NicSource::NcclLog));
  EXPECT_EQ(nic(0, {}), std::pair(std::string("near"), NicSource::Nearest));
  EXPECT_EQ(nic(1, {}), std::pair(std::string(), NicSource::Unknown));
}

TEST(LinkMap, PairsThatMayShareANicTakeTurns) {
  const LinkMap map(run_with({4, 4}), Pairing::Rails, Memory::Device);
  const auto turns = [&](const std::vector<std::string>& nics, bool nvlink = false) {
    std::vector<Route> routes;
    for (const std::string& names : nics) routes.push_back({"IB", names, nvlink});
    return share_out_turns(map.round(0), map.endpoints(), routes);
  };
  EXPECT_EQ(turns({"a", "b", "c", "d", "a", "b", "c", "d"}), (std::vector{0, 0, 0, 0}));
  EXPECT_EQ(turns({"a", "a", "b", "b", "a", "a", "b", "b"}), (std::vector{0, 1, 0, 1}));
  EXPECT_EQ(turns({"a", "b", "c", "d", "a", "b", "c", "c d"}), (std::vector{0, 0, 0, 1}));
  EXPECT_EQ(turns(std::vector<std::string>(8)), (std::vector{0, 1, 2, 3}));
  EXPECT_EQ(turns(std::vector<std::string>(8), true), (std::vector{0, 0, 0, 0}));
}

TEST(LinkMap, ASlowRailIsMeasuredAgainInOnlyAFewPairs) {
  const LinkMap map(run_with(std::vector(100, 4)), Pairing::Rails, Memory::Device);
  PairResults results{.endpoints = map.endpoints(), .tests = {"path=NET"}, .rechecks = true};
  for (int round = 0; round < map.rounds(); ++round) {
    for (const auto& [a, b] : map.round(round)) results.rows.push_back({a, b, 0, a % 4 == 1 ? 5.0F : 48.0F});
  }
  const PairList again = pairs_to_recheck(results, {});
  EXPECT_EQ(again.size(), 8U);
  for (const auto& [a, b] : again)
    results.rows.push_back({.from = a, .to = b, .bandwidth_gb_s = 5, .alone = true});
  const Diagnosis diagnosis = diagnose_pairs(results, {});
  ASSERT_EQ(diagnosis.suspects.size(), 1U);
  EXPECT_EQ(diagnosis.suspects[0].rail, 1);
}

}  // namespace
}  // namespace ringside
