// The best single environment for each job. call_rules.cpp chooses for each call.
#include "bench/analysis/tuning/tune.hpp"

#include <fmt/format.h>

#include "bench/analysis/tuning/call_rules.hpp"
#include "bench/analysis/tuning/contest.hpp"
#include "bench/ops/backend_table.hpp"
#include "bench/ops/job_total.hpp"

namespace ringside {
namespace {

// Whether the environment asked for the copy engines, and NCCL launched a kernel for every call all the same.
bool fell_back(const Mix& job, const std::string& label) {
  return std::ranges::all_of(job.cases(), [&](const Trial* trial) {
    return field_text(result_in(*trial, label).resolved, "path") == "kernel";
  });
}

// The variables that make a job run as the cases did. NCCL has one for each of `blocks` and `policy`.
Variables nccl_settings_of(const Mix& job, const std::string& label, Variables variables) {
  const Fields& params = result_in(*job.cases().front(), label).params;
  variables.erase("blocks");
  variables.erase("policy");
  if (const int64_t blocks = whole_field(params, "blocks"); blocks > 0)
    variables.try_emplace("NCCL_MAX_CTAS", std::to_string(blocks));
  if (field_text(params, "policy") == name_of(Policy::CopyEngines) && !fell_back(job, label))
    variables.try_emplace("NCCL_CTA_POLICY", "2");
  return variables;
}

// By what the environment sets, or else by what NCCL was seen to do under it.
std::optional<Hazard> hazard_in(const Trials& trials, const Mix& job, const std::string& label) {
  const int ranks = job_ranks(*job.cases().front()->usual);
  if (const auto hazard = hazard_of(trials.variables_of(label), ranks)) return hazard;
  const bool hidden = trials.hides_settings(label);
  for (const Trial& trial : trials.cases) {
    if (!trial.timed.contains(label)) continue;
    if (hidden && method_in(trial, label).protocol == "ll128" &&
        method_in(trial, trials.baseline).protocol != "ll128")
      return Hazard::ForcesLl128;
    // Many settings take away the other algorithms of reduce_scatter. FP8 all_reduce keeps Tree.
    const auto call = call_of(*trial.usual);
    if (call && call->keeps_fp8_off_ring() && moves_to_ring(trial, label) &&
        (hidden || is_fp8(trial) || call->op == Op::ReduceScatter))
      return Hazard::ForcesRing;
  }
  return std::nullopt;
}

std::optional<Gain> table_gain(const Mix& mix, const TableGains& gains) {
  const double total = mix.usual_total();
  double expected = 0;
  double least = 0;
  bool any = false;
  for (const Trial* trial : mix.cases()) {
    const auto found = gains.find(trial);
    if (found == gains.end()) continue;
    const std::optional<Gain>& gain = found->second;
    if (!gain) return std::nullopt;
    any = true;
    const double share = mix.weight(*trial) * trial->usual_us / total;
    expected += share * gain->expected;
    least += share * gain->least.value_or(0);
  }
  return any ? std::optional(Gain{expected, least}) : std::nullopt;
}

// The environments but the baseline that ran every case of the job.
std::vector<std::string> rivals_in(const Trials& trials, const Mix& job) {
  std::vector<std::string> labels;
  for (const auto& [label, environment] : trials.environments) {
    if (label != trials.baseline && !job.totals(label).empty()) labels.push_back(label);
  }
  return labels;
}

void tune_jobs(const Trials& trials, const TableGains& gains, double threshold, Tuning& tuning) {
  std::map<std::string, Mix> jobs;
  for (const Trial& trial : trials.cases) jobs[job_key(*trial.usual).without(trials.axes).text()].add(trial);
  size_t comparisons = 0;
  for (const auto& [name, mix] : jobs) comparisons += rivals_in(trials, mix).size();
  Contest contest(comparisons, threshold, tuning.launches_needed);

  std::set<std::string> fallen_back;
  bool needs_windows = false;
  for (const auto& [name, mix] : jobs) {
    TunedJob job{.name = name, .cases = mix.cases().size(), .table = table_gain(mix, gains)};
    if (mix.weighted()) job.total_us = mix.usual_total();
    const std::vector<double> usual = mix.totals(trials.baseline);
    for (const std::string& label : rivals_in(trials, mix)) {
      if (trials.variables_of(label).contains("policy") && fell_back(mix, label)) {
        fallen_back.insert(label);
        continue;
      }
      job.standings.push_back({trials.environments.at(label), contest.gain(usual, mix.totals(label)),
                               hazard_in(trials, mix, label)});
    }
    std::ranges::stable_sort(job.standings, std::greater(),
                             [](const Standing& s) { return s.gain.expected; });
    const auto best = std::ranges::find_if(
        job.standings, [&](const Standing& s) { return !s.hazard && contest.wins(s.gain); });
    if (best != job.standings.end()) job.best = *best;
    if (field_text(mix.cases().front()->usual->params, "backend") == name_of(BackendKind::Nccl)) {
      const std::string& label = job.best ? job.best->environment.label : trials.baseline;
      const Variables& settings =
          job.nccl_settings.emplace(nccl_settings_of(mix, label, trials.variables_of(label)));
      needs_windows |= settings.contains("NCCL_CTA_POLICY");
    }
    tuning.jobs.push_back(std::move(job));
  }

  if (!fallen_back.empty()) {
    tuning.notes.push_back(fmt::format(
        "NCCL launched kernels in place of the copy engines, which need registered windows, so these are "
        "left out: {}",
        fmt::join(fallen_back, ", ")));
  }
  if (needs_windows)
    tuning.notes.emplace_back("NCCL_CTA_POLICY helps only a job that registers its buffers as windows");
}

}  // namespace

Tuning tune(const LaunchSet& set, const TuneOptions& options) {
  if (const auto conflict = sharing_conflict(std::array{&set})) throw InputError(*conflict);
  Tuning tuning;
  for (const auto& [path, report] : set.launches)
    tuning.shared_gpu |= report.run.ranks > 0 && report.run.shared_gpu;
  const Trials trials = trials_of(set, options.baseline);
  tuning.baseline = trials.baseline;
  for (const std::string& label : trials.failed) {
    tuning.notes.push_back(
        fmt::format("{} failed in a launch{}", label, label == trials.baseline ? "" : ", and is left out"));
  }
  if (trials.untimed > 0) {
    tuning.notes.push_back(
        fmt::format("the gains leave out {} of the baseline's cases, for lack of a time", trials.untimed));
  }
  // The other axes hold for a whole communicator, so no rule can set them.
  const TableGains gains = trials.sweeps_environments() ? tune_calls(trials, options, tuning) : TableGains();
  if (tuning.calls.empty()) tuning.notes.emplace_back("no case can get a rule, so a table has none");
  tune_jobs(trials, gains, options.threshold, tuning);
  return tuning;
}

}  // namespace ringside
