// What links give a collective. expected.hpp declares the functions.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/analysis/expected/expected.hpp"
#include "bench/ops/collective/collective.hpp"

namespace ringside {
namespace {

constexpr int kPcieLanes = 16;
constexpr double kMostOverSocketsGbS = 10;  // for a host
constexpr double kLeastShareOfANic = 0.85;  // sound machines vary less where only a NIC's rate counts

std::string in_words(int number) {
  constexpr auto kWords = name_list("none", "one", "two", "three", "four", "five", "six", "seven", "eight");
  return number < std::ssize(kWords) ? std::string(kWords[number]) : std::to_string(number);
}

// Part of a kind of link carries the traffic, or all of it runs at a part of its rate.
void add_partial_faults(Expected& expected, double full_value, int count, std::string_view what) {
  for (int working = 1; working < count; ++working) {
    std::string text = fmt::format("{} of {} {} carr{} traffic", in_words(working), in_words(count), what,
                                   working == 1 ? "ies" : "y");
    if (2 * working == count) text += ", or all run at half of their rate";
    expected.faults.push_back({full_value * working / count, text});
  }
}

double pcie_ring_gb_s(const ClusterFacts& facts, int ranks) {
  return pcie_gb_s(facts.pcie_generation, kPcieLanes) *
         (ranks == 2 ? facts.shares.pcie_pair : facts.shares.pcie_ring);
}

// How many of a GPU's links can carry a collective among so many ranks.
int links_in_use(const ClusterFacts& facts, int ranks) {
  const int each = facts.link->one_to_each_peer ? 1 : facts.links_to_each_peer;
  return each == 0 ? facts.gpu->links : std::min(facts.gpu->links, each * (ranks - 1));
}

// Long messages reach the links' rate only slowly, and a rank also copies its own part.
double ring_gb_s(const LinkKind& link, int links, Op op, int ranks, double link_mib) {
  const double own_part = op == Op::AllReduce  ? 0
                          : op == Op::AllToAll ? link.own_part_all_to_all
                                               : link.own_part;
  return link.gb_s * links / (1 + std::sqrt(link.ramp_mib / link_mib) + own_part / (ranks - 1));
}

// With multicast a rank sends (n + 1) / n of the size, where a ring sends 2 (n - 1) / n. The gain is stated
// for 8 ranks, and none is assumed beyond.
double multicast_gb_s(const LinkKind& link, int links, int ranks, double link_mib) {
  const double of_eight = std::min(1.0, (ranks - 1.0) / (ranks + 1) * 9 / 7);
  return link.gb_s * links * link.multicast_gain * of_eight /
         (1 + std::sqrt(link.multicast_ramp_mib / link_mib));
}

Expected expect_over_gpu_links(const ClusterFacts& facts, Op op, int ranks, double bytes,
                               bool may_multicast) {
  const LinkKind& link = *facts.link;
  const double beyond_eight = std::max(1.0, ranks / 8.0);
  if (bytes < 120 * kMebibyte * beyond_eight) return no_expectation(kTooSmall);
  const double link_mib = bytes * bus_factor(op, ranks) / kMebibyte / beyond_eight;
  const int links = links_in_use(facts, ranks);
  const double ring = ring_gb_s(link, links, op, ranks, link_mib);
  Expected expected{ring, fmt::format("{}, {}", link.name, counted(links, "link"))};
  const double multicast = multicast_gb_s(link, links, ranks, link_mib);
  if (may_multicast && op == Op::AllReduce && ranks > 4 && multicast > ring) {
    expected.value = multicast;
    expected.limit += ", with multicast";
    expected.faults.push_back({.value = ring, .as_if = "multicast (NVLS) is off", .is_mild = true});
  }
  if (facts.gpu->boards_of_four && !facts.wiring_known && ranks < 4) {
    expected.faults.push_back({.value = ring_gb_s(link, links * (ranks - 1) / 3, op, ranks, link_mib),
                               .as_if = "the GPUs are on a board of four, which has no switch",
                               .by_design = true});
  }
  if (const double pcie = pcie_gb_s(facts.pcie_generation, kPcieLanes); pcie < expected.value / 2)
    expected.faults.push_back(
        {pcie, fmt::format("PCIe carries the traffic in place of {}", link.name), true});
  add_partial_faults(expected, ring, links, "links");
  return expected;
}

// A GPU reaches its NICs over PCIe.
double gb_s_of_nics(const ClusterFacts& facts, int nics, int gpus) {
  const double rate = nics * facts.nic_gbit_s / 8 * facts.shares.nic;
  const double pcie = gpus * pcie_gb_s(facts.pcie_generation, kPcieLanes) * facts.shares.pcie;
  return pcie > 0 ? std::min(rate, pcie) : rate;
}

// A rank uses its own share of the host's NICs, or one where they are fewer than the GPUs.
int nics_in_use(const ClusterFacts& facts, int busy_per_host) {
  if (facts.nics == 0) return busy_per_host;
  const int each = std::max(1, facts.nics / std::max(facts.gpus_per_host, busy_per_host));
  return std::min(facts.nics, each * busy_per_host);
}

std::string nics_text(const ClusterFacts& facts, int nics, int gpus) {
  const bool by_pcie =
      gb_s_of_nics(facts, nics, gpus) < nics * facts.nic_gbit_s / 8 * facts.shares.nic * 0.99;
  return fmt::format("{} of {:g} Gbit/s{}", counted(nics, "NIC"), facts.nic_gbit_s,
                     by_pcie ? fmt::format(", behind PCIe {}", facts.pcie_generation) : "");
}

// `full_value` is the figure if only the NICs bounded it, and `host_gb_s` what they then carry.
void add_nic_faults(Expected& expected, const ClusterFacts& facts, int nics, double full_value,
                    double host_gb_s) {
  if (host_gb_s > kMostOverSocketsGbS) {
    const double share = std::min(kMostOverSocketsGbS / host_gb_s, 0.2);
    expected.faults.push_back({full_value * share, "TCP sockets carry the traffic in place of RDMA", true});
  }
  add_partial_faults(expected, full_value, nics, "NICs");
  for (const int divisor : {2, 4, 10}) {
    if (nics % divisor == 0) continue;
    expected.faults.push_back(
        {full_value / divisor, fmt::format("the NICs run at {:g} Gbit/s", facts.nic_gbit_s / divisor)});
  }
}

// The time that a call takes whatever its size.
double start_up_us(Op op, const Spread& spread) {
  constexpr double kStepUs = 11;
  const double around = spread.ranks - 1;
  if (op == Op::AllReduce) return kStepUs * std::min(around, 8 * std::log2(spread.hosts));  // over a tree
  return kStepUs * (op == Op::AllToAll ? around / 3 : around);
}

}  // namespace

Expected expect_within_host(const ClusterFacts& facts, Op op, int ranks, double bytes, bool may_multicast) {
  if (facts.link != nullptr) return expect_over_gpu_links(facts, op, ranks, bytes, may_multicast);
  if (facts.gpu == nullptr || facts.pcie_generation == 0) {
    return no_expectation(
        facts.device_name.empty()
            ? "the GPU is not known; a spec can name it"
            : fmt::format("the hardware's facts lack the links of '{}'", facts.device_name));
  }
  if (bytes < 16 * kMebibyte) return no_expectation(kTooSmall);
  Expected expected{pcie_ring_gb_s(facts, ranks), fmt::format("PCIe {} x16", facts.pcie_generation)};
  if (op == Op::AllToAll) expected.value *= 0.8;  // most of its traffic passes the CPUs
  expected.faults = {
      {expected.value / 2, "a PCIe link has half of its lanes or rate"},
      {expected.value / 2.5, "the GPUs cannot reach each other, and go through host memory", true}};
  return expected;
}

Expected expect_across_hosts(const ClusterFacts& facts, Op op, const Spread& spread, double bytes) {
  constexpr int kMostHostsModelled = 128;
  const auto [ranks, hosts, per_host, busy_per_host, even] = spread;
  // What the group's own share of a host's NICs must carry for one unit of bus bandwidth.
  double carried = op == Op::AllToAll ? per_host * static_cast<double>(ranks - per_host) / (ranks - 1) : 1;
  if (op == Op::AllToAll && ranks == 2) carried /= facts.shares.pair;
  const double host_gb_s_per_unit = carried * busy_per_host / per_host;
  // Between two hosts a tree sends the data once, where a ring sends it nearly twice.
  const double gain_of_tree = op == Op::AllReduce && hosts == 2 ? bus_factor(op, ranks) : 1;
  if (bytes < 16 * kMebibyte) return no_expectation(kTooSmall);
  if (facts.nic_gbit_s == 0) {
    return {.why_none = "the NICs are not known; a spec can state them",
            .lacks_nics = true,
            .host_gb_s_per_unit = host_gb_s_per_unit / gain_of_tree};
  }
  const int nics = nics_in_use(facts, busy_per_host);
  const double host_gb_s = gb_s_of_nics(facts, nics, busy_per_host);
  const double over_nics = host_gb_s / host_gb_s_per_unit;
  Expected expected{over_nics, nics_text(facts, nics, busy_per_host)};
  if (per_host == 1 && op != Op::AllToAll) expected.least_share = kLeastShareOfANic;
  if (per_host > 1 && facts.gpu == nullptr) expected.excuse = "the links between a host's GPUs are not known";
  if (per_host > 1 && facts.gpu != nullptr) {
    const double inside = facts.link != nullptr ? facts.link->gb_s * links_in_use(facts, per_host)
                                                : pcie_ring_gb_s(facts, ranks);
    if (inside > 0 && inside < over_nics) {
      const std::string name =
          facts.link != nullptr ? facts.link->name : fmt::format("PCIe {}", facts.pcie_generation);
      expected = {inside, fmt::format("{} within each host, beside {}", name, expected.limit)};
    }
  }
  const double sending_us = bytes * bus_factor(op, ranks) / expected.value / 1000;
  if (4 * start_up_us(op, spread) > sending_us) return no_expectation(kTooSmall);
  const double filled = sending_us / (sending_us + start_up_us(op, spread));
  expected.value *= filled;
  if (op == Op::AllReduce && per_host > 1)
    expected.most_share *= 1.5;  // with a tree, or switches that reduce
  if (gain_of_tree > 1) {
    expected.remark =
        "all_reduce on two hosts is held only to a ring's figure, which a tree can reach with NICs missing; "
        "all_gather is a stricter test";
    expected.proves_nothing_to = gain_of_tree * over_nics / 2;
  }
  add_nic_faults(expected, facts, nics, over_nics, host_gb_s);
  if (facts.nics == 0 && busy_per_host > 1) expected.excuse = "a NIC for each GPU was assumed";
  if (!even) expected.excuse = "the hosts have different numbers of ranks";
  if (hosts > kMostHostsModelled)
    expected.excuse = fmt::format("the model is not meant for over {} hosts", kMostHostsModelled);
  return expected;
}

// MPI may drive one NIC from a rank or several, and a probe cannot tell which.
Expected expect_transfer(const ClusterFacts& facts, BackendKind backend, bool under_load) {
  const int busy_per_host = under_load ? spread_of(facts, {}).busy_per_host : 1;
  const bool nccl = backend == BackendKind::Nccl;
  if (facts.nic_gbit_s == 0 || (!nccl && !facts.nic_rate_is_from_spec))
    return {.why_none = "the NICs are not known; a spec can state them", .lacks_nics = true};
  ClusterFacts own = facts;
  if (!nccl) own.pcie_generation = 0;
  int nics = nics_in_use(own, busy_per_host);
  if (!nccl && own.nics > 0) nics = under_load ? own.nics : 1;
  const double host_gb_s = gb_s_of_nics(own, nics, busy_per_host);
  const double pair = host_gb_s / busy_per_host * (nccl ? own.shares.pair : 1);
  Expected expected{pair, nics_text(own, nics, busy_per_host)};
  if (!nccl && !under_load) expected.least_share = kLeastShareOfANic;
  expected.most_share = INFINITY;  // NICs may be faster than was bought
  if (busy_per_host > 1) expected.limit += fmt::format(" among {} ranks", busy_per_host);
  add_nic_faults(expected, own, nics, pair, host_gb_s);
  if (own.nics == 0 && busy_per_host > 1) expected.excuse = "a NIC for each rank was assumed";
  if (!nccl && nics > busy_per_host) expected.excuse = "a rank may use only one NIC; start a rank for each";
  return expected;
}

std::string implied_nics(const ClusterFacts& facts, double host_gb_s, int ranks_per_host) {
  const double gbit_s = host_gb_s * 8 / facts.shares.nic;
  std::string text = fmt::format("at least {} Gbit/s for each host", rate_text(gbit_s));
  for (const double rate : {10, 25, 50, 100, 200, 400, 800, 1600}) {
    if (rate * ranks_per_host >= 0.97 * gbit_s)
      return fmt::format("{}, such as {} of {:g} Gbit/s", text, counted(ranks_per_host, "NIC"), rate);
  }
  return text;
}

}  // namespace ringside
