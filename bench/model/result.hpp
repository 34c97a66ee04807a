// What a run found. These values map one to one onto report.json; docs/report.md defines each.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/model/enums.hpp"
#include "bench/model/fields.hpp"
#include "bench/model/metrics.hpp"
#include "bench/model/step.hpp"
#include "bench/model/topology.hpp"

namespace ringside {

struct Summary {
  double p50 = 0;
  double mean = 0;
  double min = 0;
  double max = 0;
  double p99 = 0;
  double p25 = 0;
  double p75 = 0;
  double stddev = 0;
};

struct RankResult {
  int rank = 0;
  Summary time_us;
  std::optional<double> late_us;  // the median of its start after the first rank's
  Metrics metrics;                // where each rank works alone
};

struct KernelResult {
  std::string name;
  std::string phase;
  int64_t launches = 0;  // over all ranks and samples
  double launches_per_call = 0;
  std::array<int, 3> grid{};  // zero for a copy
  std::array<int, 3> block{};
  Summary time_us;  // of one launch
};

struct PhaseResult {
  std::string name;
  Summary time_us;
  double rank_mean_us = 0;
  std::optional<double> skew_us;
  Fields bytes;
  std::vector<RankResult> ranks;
};

struct GroupResult {
  std::vector<int> ranks;
  int64_t size_bytes = 0;
  Summary time_us;
  double algbw_gb_s = 0;
  double busbw_gb_s = 0;
};

// One step of a `replay`. Each time is the median over the samples.
struct StepResult {
  int64_t step = 0;
  std::string op;
  int ranks = 0;
  int64_t size_bytes = 0;
  double time_us = 0;      // of the rank that took longest, which includes waiting for the others
  double shortest_us = 0;  // of the rank that took least, which as a rule arrived last
};

// A call that ran at the same time as GEMMs. Each time is a median, of the longest over the ranks.
struct BesideResult {
  double compute_us = 0;  // the GEMMs alone
  double alone_us = 0;    // the call alone
  double together_us = 0;
  double exposed_us = 0;      // together, less the GEMMs alone
  std::optional<int> blocks;  // of the call's widest kernel; 0 where it only copied, and absent without CUPTI
};

struct Throttling {
  int rank = 0;  // the lowest on the GPU
  int sm_mhz = 0;
  std::vector<std::string> reasons;
};

struct ClockResult {
  int sm_mhz = 0;  // the lowest, over the GPUs and the readings
  int memory_mhz = 0;
  std::vector<Throttling> throttled;
  std::vector<int> throttling_unknown;  // the lowest rank of each GPU whose driver did not say
};

// One case over the passes of a soak.
struct SoakResult {
  int64_t passes = 0;
  double first_us = 0;  // the median over the first quarter of the passes
  double last_us = 0;
  std::optional<double> drift;  // last over first, less 1
  bool drifted = false;
  int64_t stalls = 0;
  double longest_us = 0;  // of any sample
  double longest_at_s = 0;
  int64_t throttled_passes = 0;
};

// Where a large job's list of ranks or groups is, until it is loaded. See formats/rank_files.hpp.
struct ListFile {
  std::string path;  // from the run's folder
  int64_t rows = 0;
  std::string folder;  // in which the report was found; this is not stored

  [[nodiscard]] bool empty() const { return path.empty(); }

  template <class List>
  [[nodiscard]] const List& loaded(const List& list) const {
    if (!empty()) throw std::logic_error("the figures in " + path + " were needed before they were loaded");
    return list;
  }
};

struct CaseResult {
  std::string id;
  Fields params;
  Fields resolved;
  CaseStatus status = CaseStatus::Ok;
  std::string reason;
  Cause cause = Cause::None;
  int64_t wrong = 0;
  Fields expected;                  // the limits that the config sets for it
  std::vector<std::string> missed;  // a sentence for each that it did not meet
  std::optional<int> failed_rank;   // the lowest that had wrong data, or an error that not every rank had

  // The rest is set only where the case was measured and its data was right.
  std::optional<TimerKind> timer;
  std::optional<Summary> time_us;
  int64_t samples = 0;
  int64_t spoiled_samples = 0;
  Metrics metrics;
  std::optional<int> late_rank;
  std::vector<PhaseResult> phases;
  std::vector<KernelResult> kernels;
  std::vector<RankResult> ranks;
  std::vector<GroupResult> groups;
  std::vector<StepResult> steps;
  std::optional<BesideResult> beside;
  std::optional<ClockResult> clocks;
  std::optional<SoakResult> soak;
  ListFile ranks_file;  // in place of `ranks`, and of the phases' too
  ListFile groups_file;

  // Code that reads a stored case uses these, so that a list that is still in its file never passes for an
  // empty one.
  [[nodiscard]] const std::vector<RankResult>& loaded_ranks() const { return ranks_file.loaded(ranks); }
  [[nodiscard]] const std::vector<GroupResult>& loaded_groups() const { return groups_file.loaded(groups); }
};

struct GpuInfo {
  std::string uuid;
  std::string name;
  std::string host;
  std::string pci_bus_id;
  std::string compute_capability;
  int sms = 0;
  int64_t memory_bytes = 0;
  bool mps = false;
  std::vector<int> ranks;
};

struct HostInfo {
  std::string name;
  std::vector<int> ranks;
};

struct StalledRank {
  int rank = 0;
  std::string host;
  std::string evidence;
};

struct Stall {
  std::string step;  // a case's id, a round, "start-up" or "shutdown"
  std::string phase;
  std::vector<StalledRank> ranks;  // those that the evidence points to
  std::vector<int> behind;         // others that had not finished, and may only have been waiting
};

// A job whose cases a later one kept.
struct EarlierJob {
  std::string started;
  int64_t cases = 0;
  std::vector<HostInfo> hosts;
};

struct SoakInfo {
  double seconds = 0;
  int64_t passes = 0;
  int64_t first_resident_bytes = 0;  // of the largest rank, after the first pass
  int64_t last_resident_bytes = 0;
};

struct RunInfo {
  std::string name;
  std::string started;  // ISO 8601, UTC
  int ranks = 0;
  bool shared_gpu = false;
  int64_t planned_cases = 0;
  double wall_s = 0;
  Fields versions;
  std::vector<HostInfo> hosts;
  std::vector<GpuInfo> gpus;
  Topology topology;  // one host of each kind
  Fields copy_gb_s;   // by kind of memory
  Fields environment;
  std::vector<std::string> command;
  std::string config_json;  // empty where flags alone gave the sweep
  std::string plan_digest;
  Fields links;  // of a run of `links`: its backend, memory and size_bytes, and whether all_at_once
  std::vector<EarlierJob> resumed_from;
  std::optional<StepInfo> step;
  std::optional<SoakInfo> soak;
  std::optional<Stall> stall;
};

struct Report {
  RunStatus status = RunStatus::Incomplete;
  std::string reason;
  RunInfo run;
  std::vector<CaseResult> cases;
  Cause cause = Cause::None;  // of `status`
};

struct Span {
  std::string name;
  bool on_gpu = false;   // a kernel or copy, rather than a timed region
  int64_t start_ns = 0;  // after the case's first start among the ranks that share this rank's clock
  int64_t end_ns = 0;
};

using Timeline = std::vector<std::vector<Span>>;  // by rank; it goes in a trace, not the report

}  // namespace ringside
