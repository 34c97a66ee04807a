// What `accept` records beside its stages' own folders. These values map one to one onto accept.json.
#pragma once

#include "bench/model/criteria.hpp"
#include "bench/model/result.hpp"

namespace ringside {

// In the order in which they run. The survey writes topology.json, and each other stage a folder of its name.
enum class AcceptStage : uint8_t { Survey, Gpus, Hosts, Links, Load, Job };

template <>
inline constexpr auto kNames<AcceptStage> = name_list("survey", "gpus", "hosts", "links", "load", "job");

struct StageRecord {
  AcceptStage stage = AcceptStage::Survey;
  bool finished = false;
  std::string not_run;  // why it cannot run here
  bool needed = true;   // false where there is nothing for it to judge
};

// A GPU's or a host's rate in one case, while the others rested.
struct AloneFigure {
  std::string id;
  int rank = 0;  // a host's lowest
  double rate = 0;
};

struct ErrorCounter {
  int rank = 0;
  std::string nic;  // empty for a counter of the rank's GPU
  std::string name;
  bool grave = false;  // one such error is a fault
  int64_t before = 0;
  int64_t after = 0;
  bool is_full = false;  // it can count no more
};

struct ErrorCounts {
  std::vector<ErrorCounter>
      raised;  // those that rose or are full, and a GPU's grave ones that were not 0 before
  int gpus_read = 0;
  int hosts_read = 0;  // whose NICs were
};

// Of the whole job's communicator, on the rank where each is largest.
struct CommunicatorCost {
  double seconds = 0;
  int64_t gpu_bytes = 0;
  int64_t host_bytes = 0;
};

struct Acceptance {
  RunStatus status = RunStatus::Incomplete;
  std::string reason;
  bool quick = false;
  Spec spec;
  std::optional<double> threshold;  // where the user gave one
  RunInfo run;
  bool has_gpus = false;  // usable or not
  std::vector<int> ranks_without_gpu;
  std::vector<StageRecord> stages{{AcceptStage::Survey}, {AcceptStage::Gpus}, {AcceptStage::Hosts},
                                  {AcceptStage::Links},  {AcceptStage::Load}, {AcceptStage::Job}};
  std::vector<AloneFigure> alone;
  ErrorCounts errors;
  std::optional<CommunicatorCost> communicator;
};

}  // namespace ringside
