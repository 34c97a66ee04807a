// The stages that a job can run, in any order and number. Each is a call of `MpiJob::run_stage`, which has
// the contract, and prints its table on rank 0's console.
#pragma once

#include <climits>
#include <map>

#include "bench/analysis/cluster/rounds.hpp"
#include "bench/config/criteria_files.hpp"
#include "bench/job/mpi_job.hpp"
#include "bench/model/topology.hpp"

namespace ringside {

struct SurveyOptions {
  std::optional<std::string> folder;  // for topology.json
  bool overwrite = false;
  std::optional<std::string> earlier;  // a file; only what has changed since then is printed and found
};

// Maps the hosts. Its findings are what looks wrong there, and GPUs that cannot be opened.
StageResult run_survey(MpiJob& job, const SurveyOptions& options);

// The same without a job, for the topologies in files: XML of hwloc, NCCL or RCCL, topology.json, or a run.
// Throws InputError.
Findings survey_files(const std::vector<std::string>& paths, const SurveyOptions& options, std::ostream& out);

// A host as the survey prints it: its summary, devices, paths and ranks.
std::string topology_table(const HostTopology& host);

struct LinksOptions {
  std::string folder;
  bool overwrite = false;
  std::map<std::string, std::string> axes;  // one value for each of some, as their flags take it
  bool fits_size = false;                   // to the network, unless `axes` has a size
  std::optional<bool>
      between_hosts;  // or else ranks; by default hosts, where the job and the backend span them
  int most_rounds = INT_MAX;
  Schedule schedule = Schedule::AllPairs;
  bool all_at_once = false;  // the fabric under load: pairs neither take turns nor are measured again
  CriteriaRequest criteria;
  bool judges = true;  // its findings are the diagnosis's suspects, or its being inconclusive
  bool prints_diagnosis = true;
};

// Measures pairs in rounds.
StageResult run_links(MpiJob& job, const LinksOptions& options);

// Collective, within a stage. The case that each pair would run. Throws SharedFailure where an option is bad.
Case plan_links(Runner& runner, const LinksOptions& options);

struct SweepOptions {
  SweepRequest request;
  std::optional<std::string> folder;  // by default a new one under results/runs
  bool overwrite = false;
  bool resume = false;
  std::optional<double> soak_s;
  std::optional<std::string> trace_path;
  bool allow_skips = false;
  CriteriaRequest criteria;
};

// Measures a sweep's cases. Its findings are missed expectations, and what a soak finds.
StageResult run_sweep(MpiJob& job, const SweepOptions& options);

struct StressOptions {
  int64_t collectives = 100'000;
  int64_t exchanges = 10'000;
  bool allow_skips = false;
};

// Tests the peer kernels' ordering, and writes no folder.
StageResult run_stress(MpiJob& job, const StressOptions& options);

}  // namespace ringside
