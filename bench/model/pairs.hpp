// Measurements between pairs of hosts or ranks, and what `diagnose` makes of them.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bench/model/enums.hpp"
#include "bench/model/job_step.hpp"

namespace ringside {

inline constexpr const char* kNetworkPath = "NET";
inline constexpr const char* kNetworkTest = "path=NET";
inline constexpr const char* kMultiNodeNvlink = "MNNVL";  // the path between two hosts of an NVLink rack

enum class NicSource : uint8_t { Unknown, Nearest, NcclLog };  // the least certain first
inline constexpr std::array kNicSourceNames{"", "nearest", "nccl_log"};

// The NIC through which a rank reaches other hosts.
struct Nic {
  std::string names;  // parted by spaces, where there are several
  NicSource source = NicSource::Unknown;
};

struct Endpoint {
  std::string host;
  int rank = -1;        // -1 where it stands for the whole host
  int local_rank = -1;  // which names its rail. This and the rest are -1 or empty where they are not known
  std::string gpu;      // a bus id
  Nic nic;
  std::string network;  // NCCL's name for it

  // A row says nothing of these where its pair failed, or did not cross the network.
  void learn_route(const Nic& seen_nic, const std::string& seen_network) {
    if (seen_nic.source > nic.source) nic = seen_nic;
    if (network.empty()) network = seen_network;
  }

  [[nodiscard]] std::string label() const {
    if (rank < 0) return host;
    return (host.empty() ? "rank " : host + ":") + std::to_string(rank);
  }
};

// A figure is 0 where it was not measured.
struct PairResult {
  int from = 0;  // places in PairResults' lists
  int to = 0;
  int test = 0;
  float bandwidth_gb_s = 0;
  float latency_us = 0;
  float spread = 0;  // the interquartile range of the bandwidth's samples, over their median
  bool failed = false;
  bool alone = false;  // measured while no other pair was
};

struct PairResults {
  std::vector<Endpoint> endpoints;
  std::vector<std::string> tests;  // only results of one test are compared with each other
  std::vector<PairResult> rows;
  bool rechecks = false;                // their source measures suspects again alone
  std::string bandwidth_unit = "GB/s";  // empty where another tool's table does not say
  std::string latency_unit = "us";
  std::vector<std::string> notes;
  std::vector<std::string> not_judged;
};

enum class Verdict : uint8_t { Healthy, Suspects, Inconclusive };
enum class SuspectKind : uint8_t { Host, Rank, Link, Direction, LateRank, Gpu, Rail, Groups, Cluster };

template <>
inline constexpr auto kNames<Verdict> = name_list("healthy", "suspects", "inconclusive");
template <>
inline constexpr auto kNames<SuspectKind> = name_list("host", "rank", "link", "direction", "late_rank", "gpu",
                                                      "rail", "groups", "cluster");

struct Suspect {
  SuspectKind kind = SuspectKind::Host;
  std::vector<Endpoint> ends;  // two for a link, the sender first; none for a rail, groups or the cluster
  std::string direction;       // "send" or "receive" where a host or rank is slow only that way
  double strength = 0;         // the slow and failed results that it accounts for, each by the share lost
  std::vector<std::string> evidence;
  std::string title;                             // the name of a suspect that has no ends
  int rail = -1;                                 // a rail's local rank
  std::vector<std::vector<std::string>> groups;  // the hosts of each slow group

  [[nodiscard]] std::string name() const {
    if (ends.empty()) return title;
    if (ends.size() == 1) return ends[0].label();
    return ends[0].label() + (kind == SuspectKind::Direction ? " -> " : " <-> ") + ends[1].label();
  }
};

struct TestVerdict {
  std::string test;
  bool of_latency = false;  // or else of bandwidth
  Verdict verdict = Verdict::Healthy;
  std::string reason;
  int pairs = 0;
  int slow = 0;
  int failed = 0;
  double typical = 0;
  double noise = 0;  // the standard deviation of sound results, as a share

  std::string unit;
  double middle = 0;  // of bandwidths: the median pair's at its best, which may be alone
  double slowest = 0;

  [[nodiscard]] const char* metric() const { return of_latency ? "latency" : "bandwidth"; }
  [[nodiscard]] std::string heading() const { return test + ", " + metric(); }
  [[nodiscard]] std::string with_unit(double value) const {
    return fmt::format("{:.4g}{}{}", value, unit.empty() ? "" : " ", unit);
  }
  [[nodiscard]] std::string against_typical(double loss) const {
    return fmt::format("{:.4g} against a typical {}",
                       of_latency ? typical / (1 - loss) : typical * (1 - loss), with_unit(typical));
  }
};

// What was measured, beside what the hardware should give.
struct Figure {
  std::string stage;
  std::string id;  // of its case; empty where it has none
  std::string what;
  std::string unit;
  double measured = 0;  // where several parts did the same, the typical one's
  std::optional<double> slowest;
  std::optional<double> expected;
  std::string limit;  // what bounds the expected figure
  std::string why_not_judged;
  bool is_bus_bandwidth = false;
  bool falls_short = false;
  bool leads = false;  // it stands for the smaller sizes of its case too
};

struct Diagnosis {
  Verdict verdict = Verdict::Healthy;
  std::vector<Suspect> suspects;  // the strongest first
  std::vector<std::string> exclude;
  std::vector<TestVerdict> tests;
  std::vector<Figure> figures;
  std::vector<std::string> notes;
  std::vector<std::string> not_judged;  // a sentence for each part or figure that the verdict does not cover
  std::optional<JobStep> step;          // from a job's traces
};

// A test's bandwidths in a square of blocks, each of which shows its worst pair.
struct HeatMap {
  struct Cell {
    int row = 0;
    int column = 0;
    int from = 0;
    int to = 0;
    double share = 0;  // of the typical bandwidth; 0 for a pair that failed
    float gb_s = 0;    // as its row has it
  };

  std::string test;
  double typical_gb_s = 0;
  int block = 1;  // endpoints along a cell's side
  std::vector<std::string> labels;
  std::vector<Cell> cells;
};

}  // namespace ringside
