// Plans a sweep for this machine and runs it. Every member is collective, and throws only SharedFailure.
#pragma once

#include <map>

#include "bench/backends/registry.hpp"
#include "bench/config/plan.hpp"
#include "bench/measure/copy_floor.hpp"
#include "bench/model/timeline.hpp"

namespace ringside {

struct RunnerOptions {
  std::string nccl_path;
  bool allow_skips = false;
  bool trace = false;
};

// Told of each case on every rank, though only rank 0's results have figures.
class CaseListener {
 public:
  virtual ~CaseListener() = default;
  virtual void begin(const CaseResult& unmeasured) = 0;
  virtual void end(const CaseResult& result, const Timeline& timeline) = 0;  // empty without `trace`
};

struct Outcome {
  RunStatus status = RunStatus::Ok;
  std::string reason;
};

class Runner {
 public:
  Runner(Machine& machine, RunnerOptions options);

  // Rank 0 reads the files. The cases come in the order in which they will run.
  Plan plan(const SweepRequest& request);

  // Measures the copy floors, and describes the machine and the software.
  RunInfo prepare(const Plan& plan);

  // What a user should know before reading the figures.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  // Every host's, on rank 0, after `prepare`.
  [[nodiscard]] const Topology& topology() const { return topology_; }

  Outcome run(const Plan& plan, CaseListener& listener);

 private:
  Platform platform();
  std::string absence_for(const Case& c);
  void start_cupti();
  CaseResult run_case(const PlannedCase& planned, CaseListener& listener);

  Machine& machine_;
  World& world_;
  RunnerOptions options_;
  Backends backends_;
  std::map<Memory, CopyFloor> floors_;
  std::vector<std::string> notes_;
  Topology topology_;
  bool cupti_started_ = false;
};

}  // namespace ringside
