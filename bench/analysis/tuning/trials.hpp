// A sweep of environments, turned about so that each case has its results under every one. In a sweep of
// calls beside GEMMs, the values of `blocks` and `policy` can stand in the environments' place.
#pragma once

#include <set>

#include "bench/analysis/pool.hpp"
#include "bench/model/tuning.hpp"

namespace ringside {

// Points into the launches that it was made from.
struct Trial {
  std::map<std::string, CaseHistory> timed;  // by environment; the baseline is always there
  const CaseResult* usual = nullptr;         // one of the baseline's results
  double usual_us = 0;                       // the median of them all
  double calls = 0;
};

struct Trials {
  std::vector<std::string> axes;  // those whose values are chosen among: `env`, or the other two
  std::string baseline;
  std::vector<Trial> cases;
  std::map<std::string, Environment> environments;  // less those that failed, but for the baseline
  std::set<std::string> failed;
  bool inherits_ll128 = false;  // the shell or NCCL's own files forced it on every job of some launch
  size_t untimed = 0;           // the baseline's cases that have no time, and so are not among `cases`

  [[nodiscard]] bool sweeps_environments() const { return axes.front() == "env"; }

  [[nodiscard]] const Variables& variables_of(const std::string& label) const {
    return environments.at(label).variables;
  }

  // A run that was started by hand records only a name, and a file of settings is not read here.
  [[nodiscard]] bool hides_settings(const std::string& label) const {
    const Variables& variables = variables_of(label);
    return (variables.empty() && label != kDefaultEnvironment) || variables.contains("NCCL_CONF_FILE");
  }
};

// Throws InputError where the baseline, or any other environment, is not there.
Trials trials_of(const LaunchSet& set, const std::string& named_baseline);

// Some cases as one: those that have calls, weighted by them. Where none has, each counts as 1 in the
// baseline.
class Mix {
 public:
  void add(const Trial& trial);

  [[nodiscard]] const std::vector<const Trial*>& cases() const { return cases_; }
  [[nodiscard]] bool weighted() const { return weighted_; }
  [[nodiscard]] double weight(const Trial& trial) const {
    return weighted_ ? trial.calls : 1 / trial.usual_us;
  }
  [[nodiscard]] double usual_total() const;

  // One for each launch. Empty where the environment did not run every case.
  [[nodiscard]] std::vector<double> totals(const std::string& environment) const;

 private:
  std::vector<const Trial*> cases_;
  bool weighted_ = false;
};

// How NCCL carried the call out. Absent where that was not recorded, or is none that a tuner can ask for.
std::optional<Method> method_of(const CaseResult& result);

// One of the case's results in an environment that timed it.
const CaseResult& result_in(const Trial& trial, const std::string& environment);

// Empty where `method_of` is absent.
Method method_in(const Trial& trial, const std::string& environment);

// Whether the environment put on Ring a case that NCCL had kept off it.
bool moves_to_ring(const Trial& trial, const std::string& environment);

bool is_fp8(const Trial& trial);

// The call as a tuner plugin would see it. Absent where no tuner is asked, or no one call stands for the
// case: NCCL adds up the sizes of a fused group.
std::optional<TunerCall> call_of(const CaseResult& result);

// The ranks of the whole job, which no communicator exceeds.
int job_ranks(const CaseResult& result);

}  // namespace ringside
