// Measurements between pairs of hosts or ranks, and what `diagnose` makes of them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ringside {

struct Endpoint {
  std::string host;
  int rank = -1;  // -1 where it stands for the whole host

  [[nodiscard]] std::string label() const { return rank < 0 ? host : host + ":" + std::to_string(rank); }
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
  bool rechecks = false;  // their source measures suspects again alone
  std::vector<std::string> notes;
};

enum class Verdict : uint8_t { Healthy, Suspects, Inconclusive };
enum class SuspectKind : uint8_t { Host, Rank, Link, Direction, LateRank };

struct Suspect {
  SuspectKind kind = SuspectKind::Host;
  std::vector<Endpoint> ends;  // two for a link; the sender comes first for a direction
  std::string direction;       // "send" or "receive" where a host or rank is slow only that way
  double strength = 0;         // the slow and failed results that it accounts for, each by the share lost
  std::vector<std::string> evidence;

  [[nodiscard]] std::string name() const {
    if (ends.size() == 1) return ends[0].label();
    return ends[0].label() + (kind == SuspectKind::Direction ? " -> " : " <-> ") + ends[1].label();
  }
};

struct TestVerdict {
  std::string test;
  std::string metric;  // bandwidth or latency
  Verdict verdict = Verdict::Healthy;
  std::string reason;
  int pairs = 0;
  int slow = 0;
  int failed = 0;
  double typical = 0;  // in the input's unit
  double noise = 0;    // the standard deviation of sound results, as a share
};

struct Diagnosis {
  Verdict verdict = Verdict::Healthy;
  std::vector<Suspect> suspects;  // the strongest first
  std::vector<std::string> exclude;
  std::vector<TestVerdict> tests;
  std::vector<std::string> notes;
};

// A test's bandwidths in a square of blocks, each of which shows its worst pair.
struct HeatMap {
  struct Cell {
    int row = 0;
    int column = 0;
    int from = 0;
    int to = 0;
    double share = 0;  // of the typical bandwidth; 0 for a pair that failed
  };

  std::string test;
  double typical_gb_s = 0;
  int block = 1;  // endpoints along a cell's side
  std::vector<std::string> labels;
  std::vector<Cell> cells;
};

}  // namespace ringside
