// Diagnoses simulated clusters, measured as `links` would and with its second looks, and counts the right
// answers. It fails below 99 in 100 for healthy clusters, and 95 for each fault, which is a loss of 20%.
// usage: diagnose_scale [SEEDS [SEEDS_FOR_ALL_PAIRS]]      (100 and 1; each of the latter takes seconds)
#include <fmt/core.h>

#include <functional>
#include <random>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/analysis/expected/parts.hpp"
#include "bench/config/criteria_files.hpp"

namespace ringside {
namespace {

constexpr float kSoundGbS = 48.5;  // of a NIC of 400 Gbit/s
constexpr float kSlow = 0.8F;

struct Cluster {
  int hosts = 1024;
  int rails = 8;
  float noise = 0.02F;
  Schedule schedule = Schedule::Sparse;
};

// The parts that a seed picks to go wrong.
struct Pick {
  int host = 0;
  int other = 0;  // a later host
  int rail = 0;
};

struct Fault {
  const char* name;
  std::function<bool(const Pick&, int host, int other, int rail)> slows;  // `host` is the lower
  std::function<bool(const Pick&, const Suspect&)> is_named_by;           // empty where there is no fault
};

std::string host_name(int host) { return fmt::format("node{:04}", host); }

RunInfo run_on(const Cluster& cluster) {
  RunInfo run{.ranks = cluster.hosts * cluster.rails};
  for (int rank = 0; rank < run.ranks; ++rank) {
    if (rank % cluster.rails == 0) run.hosts.push_back({host_name(rank / cluster.rails)});
    run.hosts.back().ranks.push_back(rank);
  }
  run.links = {{"backend", std::string("mpi")}, {"fitted", true}};
  return run;
}

const Criteria& criteria() {
  static const Criteria bought{built_in_hardware(), {.gpu = "h100-sxm", .nic_gbit_s = 400}};
  return bought;
}

Diagnosis diagnose_network(const Cluster& cluster, const Fault& fault, const Pick& pick,
                           std::mt19937_64& random) {
  const int rails = cluster.rails;
  const Report report{.status = RunStatus::Ok, .run = run_on(cluster)};
  PairResults results{.tests = {kNetworkTest}, .rechecks = true};
  for (int rank = 0; rank < report.run.ranks; ++rank)
    results.endpoints.push_back({host_name(rank / rails), rank, rank % rails});
  std::lognormal_distribution<float> noise(0, cluster.noise);
  const auto measure = [&](int a, int b, bool alone) {
    const float gb_s = kSoundGbS * (fault.slows(pick, a / rails, b / rails, a % rails) ? kSlow : 1);
    results.rows.push_back({.from = a, .to = b, .bandwidth_gb_s = gb_s * noise(random), .alone = alone});
    results.rows.push_back({.from = b, .to = a, .bandwidth_gb_s = gb_s * noise(random), .alone = alone});
  };
  for (int round = 0; round < round_count(cluster.schedule, cluster.hosts); ++round) {
    for (const auto& [a, b] : pairs_of_round(cluster.schedule, cluster.hosts, round)) {
      for (int rail = 0; rail < rails; ++rail) measure(a * rails + rail, b * rails + rail, false);
    }
  }
  for (int pass = 0; pass < 2; ++pass) {
    const PairList again = pairs_to_recheck(results, {});
    if (again.empty()) break;
    for (const auto& [a, b] : again) measure(a, b, true);
  }
  return diagnose_links(results, &report, criteria());
}

// GEMMs on every GPU at once, and again on those that seem slow.
Diagnosis diagnose_gpus(const Cluster& cluster, const Fault& fault, const Pick& pick,
                        std::mt19937_64& random) {
  Report report{.run = run_on(cluster)};
  std::lognormal_distribution<double> noise(0, cluster.noise);
  const auto measure = [&](int rank) {
    return 680 * noise(random) *
           (fault.slows(pick, rank / cluster.rails, -1, rank % cluster.rails) ? kSlow : 1);
  };
  CaseResult& gemm = report.cases.emplace_back(
      CaseResult{.id = "gemm", .time_us = Summary{1600}, .metrics = {{"tflop_s", 680}}});
  for (const auto& [name, value] :
       {std::pair("op", "gemm"), {"backend", "local"}, {"memory", "device"}, {"shape", "8192x8192x8192"}})
    gemm.params.emplace_back(name, std::string(value));
  for (int rank = 0; rank < report.run.ranks; ++rank)
    gemm.ranks.push_back({.rank = rank, .metrics = {{"tflop_s", measure(rank)}}});
  const ClusterFacts facts = facts_of(report.run, criteria());
  std::vector<AloneFigure> alone;
  for (const std::vector<int>& turn : parts_to_recheck(report, facts, {})) {
    for (const int rank : turn) alone.push_back({"gemm", rank, measure(rank)});
  }
  Diagnosis diagnosis;
  judge_parts(report, alone, facts, {}, diagnosis);
  return diagnosis;
}

bool passes(const Cluster& cluster, const Fault& fault, int seeds,
            decltype(diagnose_network) diagnose = diagnose_network) {
  int right = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    std::mt19937_64 random(seed);
    Pick pick{.host = static_cast<int>(random() % (cluster.hosts - 1)),
              .rail = static_cast<int>(random() % cluster.rails)};
    pick.other = pick.host + 1 + static_cast<int>(random() % (cluster.hosts - 1 - pick.host));
    const std::vector<Suspect> suspects = diagnose(cluster, fault, pick, random).suspects;
    right +=
        (fault.is_named_by ? suspects.size() == 1 && fault.is_named_by(pick, suspects[0]) : suspects.empty())
            ? 1
            : 0;
  }
  const char* rounds = cluster.schedule == Schedule::AllPairs ? "all pairs" : "quick";
  fmt::print("{:3} of {:3}  {} hosts of {}, {:.0f}% noise, {}: {}\n", right, seeds, cluster.hosts,
             cluster.rails, 100 * cluster.noise, diagnose == diagnose_gpus ? "GEMMs" : rounds, fault.name);
  std::fflush(stdout);
  return 100 * right >= (fault.is_named_by ? 95 : 99) * seeds;
}

auto names_end(SuspectKind kind) {
  return [kind](const Pick& pick, const Suspect& suspect) {
    return suspect.kind == kind && suspect.ends[0].host == host_name(pick.host) &&
           (kind == SuspectKind::Host || suspect.ends[0].local_rank == pick.rail);
  };
}

constexpr int kHostsOfASwitch = 32;

bool names_switch(const Pick& pick, const Suspect& suspect) {
  std::vector<std::string> hosts;
  for (int i = 0; i < kHostsOfASwitch; ++i)
    hosts.push_back(host_name(pick.host / kHostsOfASwitch * kHostsOfASwitch + i));
  return suspect.kind == SuspectKind::Groups && suspect.groups.back() == hosts;
}

bool all_pass(int seeds, int seeds_for_all_pairs) {
  const auto is_behind = [](const Pick& pick, int host) {
    return host / kHostsOfASwitch == pick.host / kHostsOfASwitch;
  };
  const auto slows_one = [](const Pick& p, int a, int b, int rail) {
    return (a == p.host || b == p.host) && rail == p.rail;
  };
  const Fault none{"healthy, and nobody is accused", [](auto...) { return false; }, {}};
  const std::vector<Fault> faults{
      none,
      {"one NIC", slows_one, names_end(SuspectKind::Rank)},
      {"one host", [](const Pick& p, int a, int b, int) { return a == p.host || b == p.host; },
       names_end(SuspectKind::Host)},
      {"one rail", [](const Pick& p, int, int, int rail) { return rail == p.rail; },
       [](const Pick& p, const Suspect& s) { return s.kind == SuspectKind::Rail && s.rail == p.rail; }},
      {"the uplink of 32 hosts",
       [&](const Pick& p, int a, int b, int) { return is_behind(p, a) != is_behind(p, b); }, names_switch},
      {"the switch of 32 hosts",
       [&](const Pick& p, int a, int b, int) { return is_behind(p, a) || is_behind(p, b); }, names_switch},
      {"the whole cluster", [](auto...) { return true; },
       [](const Pick&, const Suspect& s) { return s.kind == SuspectKind::Cluster; }}};
  const Fault pair{
      "one pair",
      [](const Pick& p, int a, int b, int rail) { return a == p.host && b == p.other && rail == p.rail; },
      [](const Pick& p, const Suspect& s) {
        return s.ends.size() == 2 && s.ends[0].host == host_name(p.host) &&
               s.ends[1].host == host_name(p.other);
      }};

  bool passed = passes({}, none, seeds, diagnose_gpus);
  passed &= passes({}, {"one GPU", slows_one, names_end(SuspectKind::Gpu)}, seeds, diagnose_gpus);
  for (const Fault& fault : faults) passed &= passes({}, fault, seeds);
  for (int hosts = 3; hosts <= 8; ++hosts) {
    for (const int rails : {1, 8}) passed &= passes({hosts, rails, 0.04F, Schedule::AllPairs}, none, seeds);
    passed &= passes({hosts, 8, 0.04F}, none, seeds, diagnose_gpus);
  }
  return passes({.schedule = Schedule::AllPairs}, pair, seeds_for_all_pairs) && passed;
}

}  // namespace
}  // namespace ringside

int main(int argc, char** argv) {
  const int seeds = argc > 1 ? std::stoi(argv[1]) : 100;
  return ringside::all_pass(seeds, argc > 2 ? std::stoi(argv[2]) : 1) ? 0 : 1;
}
