// Plans a sweep for this machine and runs it. Every member is collective, and throws only SharedFailure.
#pragma once

#include <map>

#include "bench/backends/backend.hpp"
#include "bench/config/plan.hpp"
#include "bench/measure/copy_floor.hpp"
#include "bench/model/outcome.hpp"
#include "bench/model/result.hpp"
#include "bench/runtime/machine.hpp"

namespace ringside {

struct RunnerOptions {
  bool allow_skips = false;
  bool trace = false;
  std::function<void(CaseResult&)> add_metrics;  // on rank 0, before a case's limits are checked
};

// Told of each case on every rank, though only rank 0's results have figures.
class CaseListener {
 public:
  virtual ~CaseListener() = default;
  virtual void begin(const CaseResult& unmeasured) = 0;
  virtual void end(const CaseResult& result, const Timeline& timeline) = 0;  // empty without `trace`
};

// Keeps the results of the cases.
class CaseCollector : public CaseListener {
 public:
  void begin(const CaseResult& /*unmeasured*/) override {}
  void end(const CaseResult& result, const Timeline& /*timeline*/) override { results.push_back(result); }

  std::vector<CaseResult> results;
};

Outcome outcome_of(const SharedFailure& failure);

class Runner {
 public:
  Runner(Machine& machine, std::string nccl_path);

  // Forgets the last stage's notes and copy floors. The backends stay open.
  void begin_stage(RunnerOptions options);

  // Rank 0 reads the files. The cases come in the order in which they will run. It fails where a case needs
  // GPUs that the machine has and cannot use.
  Plan plan(const SweepRequest& request);

  // Measures the copy floors, and describes the machine and the software.
  RunInfo prepare(const Plan& plan);

  [[nodiscard]] Backends& backends() { return backends_; }

  // What a user should know before reading the figures.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  // Every host's, on rank 0, after `prepare`.
  [[nodiscard]] const Topology& topology() const { return topology_; }

  // `kept` are the first cases, from an earlier job. Only rank 0 has them, and counts them in its outcome.
  Outcome run(const Plan& plan, CaseListener& listener, std::span<const CaseResult> kept = {});

 private:
  Platform platform();
  std::string absence_for(const Case& c);
  void start_cupti();
  CaseResult run_case(const PlannedCase& planned, CaseListener& listener);
  void measure(const Case& c, CaseResult& result, Timeline& timeline);
  void name_awaited_ranks(CaseResult& result);
  void weigh(const PlannedCase& planned, const CaseResult& result, Outcome& outcome);

  Machine& machine_;
  World& world_;
  std::string nccl_path_;
  RunnerOptions options_;
  Backends backends_;
  std::map<Memory, CopyFloor> floors_;
  std::vector<std::string> notes_;
  Topology topology_;
  bool cupti_started_ = false;
  int awaited_rank_ = -1;  // by this rank's kernel that gave up
  std::optional<Stall> stall_;
};

// The topology of every host in the job. It is empty on all ranks but 0.
Topology survey_hosts(const Machine& machine);

}  // namespace ringside
