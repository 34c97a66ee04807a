// What `tune` finds in a sweep of environments.
#pragma once

#include <optional>
#include <tuple>

#include "bench/model/enums.hpp"
#include "bench/model/environment.hpp"
#include "bench/tuner/table.hpp"

namespace ringside {

// Shares of the baseline's time that are saved.
struct Gain {
  double expected = 0;          // which flatters the best of many a little
  std::optional<double> least;  // allows for that; absent where the launches are too few
};

// How NCCL carries a call out.
struct Method {
  std::string algorithm;
  std::string protocol;
  int channels = 0;  // 0 where its log did not say

  bool operator==(const Method&) const = default;
};

// A call as a tuner plugin sees it.
struct TunerCall {
  Op op = Op::AllReduce;
  int ranks = 0;
  int nodes = 0;  // 0 where unknown
  int64_t size_bytes = 0;

  [[nodiscard]] bool same_curve(const TunerCall& other) const {
    return op == other.op && ranks == other.ranks && nodes == other.nodes;
  }

  // Whether NCCL would keep this call off Ring if its data were FP8. It has nothing else for `reduce`.
  [[nodiscard]] bool keeps_fp8_off_ring() const {
    return (op == Op::AllReduce || op == Op::ReduceScatter) && ranks > tuner::kMostRanksForFp8Ring;
  }

  bool operator<(const TunerCall& other) const {
    return std::tie(op, ranks, nodes, size_bytes) <
           std::tie(other.op, other.ranks, other.nodes, other.size_bytes);
  }
};

struct Win {
  std::string environment;
  Method method;
  bool sets_channels = false;
  Gain gain;
  int64_t min_bytes = 0;  // past these, the next measured sizes speak against it
  int64_t max_bytes = INT64_MAX;
};

struct TunedCall {
  TunerCall call;
  Method usual;
  double usual_us = 0;
  std::optional<Win> win;
};

// How an environment undoes a choice that NCCL makes for safety or precision.
enum class Hazard : uint8_t { ForcesLl128, ForcesRing, SkipsFlush };

struct Standing {
  Environment environment;
  Gain gain;
  std::optional<Hazard> hazard;  // with one it is never the best
};

// The cases that were run in one way, as a whole.
struct TunedJob {
  std::string name;
  size_t cases = 0;
  std::optional<double> total_us;  // in the baseline; absent where no case has `calls`, and all count equally
  std::vector<Standing> standings;  // the other environments that ran every case, best first
  std::optional<Standing> best;     // absent where none beats the baseline
  std::optional<Gain> table;        // absent where a tuner has no say in any case, or the gain is unknown
  std::optional<Variables> nccl_settings;  // of the best, or else of the baseline; absent on other backends
};

struct Tuning {
  std::string baseline;
  bool shared_gpu = false;
  std::vector<TunedCall> calls;  // in order
  std::vector<TunedJob> jobs;
  std::vector<std::string> notes;
  size_t launches_needed = 0;  // of each environment; 0 where there were enough
};

}  // namespace ringside
