// Diagnoses simulated clusters of 1,024 hosts with 2% log-normal noise: healthy, with one slow host, and with
// one slow link. It fails below 99, 95 and 95 right answers in 100 seeds.
#include <fmt/core.h>

#include <random>

#include "bench/analysis/cluster/diagnose.hpp"

namespace ringside {
namespace {

constexpr int kHosts = 1024;
constexpr int kSeeds = 100;
constexpr float kSlowRate = 0.8F;

PairResults healthy_cluster(std::mt19937_64& random) {
  PairResults results{.tests = {"simulated"}};
  std::lognormal_distribution<float> noise(0, 0.02F);
  for (int a = 0; a < kHosts; ++a) {
    results.endpoints.push_back({fmt::format("node{}", a)});
    for (int b = a + 1; b < kHosts; ++b) {
      results.rows.push_back({a, b, 0, 48 * noise(random)});
      results.rows.push_back({b, a, 0, 48 * noise(random)});
    }
  }
  return results;
}

// Whether the one suspect is that host, or where `other` is not negative, the link between the two.
bool finds(PairResults results, int host, int other) {
  for (PairResult& row : results.rows) {
    if ((row.from == host || row.to == host) && (other < 0 || row.from + row.to == host + other))
      row.bandwidth_gb_s *= kSlowRate;
  }
  const std::vector<Suspect> suspects = diagnose_pairs(results, kDefaultSlowShare).suspects;
  return suspects.size() == 1 &&
         suspects[0].name() ==
             (other < 0 ? fmt::format("node{}", host) : fmt::format("node{} <-> node{}", host, other));
}

bool passes() {
  int healthy = 0;
  int hosts = 0;
  int links = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    std::mt19937_64 random(seed);
    const PairResults results = healthy_cluster(random);
    const auto host = static_cast<int>(random() % (kHosts - 1));
    const auto other = host + 1 + static_cast<int>(random() % (kHosts - 1 - host));
    healthy += diagnose_pairs(results, kDefaultSlowShare).verdict == Verdict::Healthy ? 1 : 0;
    hosts += finds(results, host, -1) ? 1 : 0;
    links += finds(results, host, other) ? 1 : 0;
  }
  fmt::print("of {} seeds: {} healthy, {} slow hosts named, {} slow links named\n", kSeeds, healthy, hosts,
             links);
  return healthy >= 99 && hosts >= 95 && links >= 95;
}

}  // namespace
}  // namespace ringside

int main() { return ringside::passes() ? 0 : 1; }
