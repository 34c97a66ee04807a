#include "bench/analysis/tuning/trials.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "bench/analysis/statistics.hpp"
#include "bench/analysis/tuning/tune.hpp"
#include "bench/ops/backend_table.hpp"
#include "bench/ops/job_total.hpp"

namespace ringside {
namespace {

std::string label_of(const CaseResult& result) {
  const std::string label = field_text(result.params, "env");
  return label.empty() ? std::string(kDefaultEnvironment) : label;
}

// Whether the calls beside GEMMs have several values of the axis on some one backend.
bool sweeps_beside_gemms(const LaunchSet& set, const char* axis) {
  std::map<std::string, std::string> first_values;
  for (const Launch& launch : set.launches) {
    for (const CaseResult& result : launch.report.cases) {
      if (!result.beside) continue;
      const std::string value = field_text(result.params, axis);
      if (first_values.try_emplace(field_text(result.params, "backend"), value).first->second != value)
        return true;
    }
  }
  return false;
}

std::vector<std::string> swept_axes(const LaunchSet& set) {
  std::set<std::string> environments;
  for (const Launch& launch : set.launches) {
    for (const CaseResult& result : launch.report.cases) environments.insert(label_of(result));
  }
  std::vector<std::string> axes;
  for (const char* axis : {"blocks", "policy"}) {
    if (environments.size() == 1 && sweeps_beside_gemms(set, axis)) axes.emplace_back(axis);
  }
  if (axes.empty()) axes.emplace_back("env");
  return axes;
}

// Such as "blocks=4+policy=copy_engines", whose variables are the axes.
Environment environment_of_axes(const CaseResult& result, const std::vector<std::string>& axes) {
  std::vector<std::string> settings;
  for (const CaseKey::Part& part : CaseKey(result.id).parts) {
    if (std::ranges::count(axes, part.axis) > 0) settings.push_back(part.text());
  }
  return parse_environment(settings.empty() ? std::string(kDefaultEnvironment)
                                            : fmt::to_string(fmt::join(settings, "+")));
}

std::string label_of(const CaseResult& result, const Trials& trials) {
  return trials.sweeps_environments() ? label_of(result) : environment_of_axes(result, trials.axes).label;
}

// A sweep of blocks need not have the default among its values, and then its first is the one to beat.
std::string baseline_of(const LaunchSet& set, const Trials& trials, const std::string& named) {
  if (trials.sweeps_environments() || named != kDefaultEnvironment) return named;
  std::string first;
  for (const Launch& launch : set.launches) {
    for (const CaseResult& result : launch.report.cases) {
      if (!result.beside) continue;
      const std::string label = label_of(result, trials);
      if (label == named) return named;
      if (first.empty()) first = label;
    }
  }
  return first;
}

// `launch` records the variables. A run that was started by hand has only its label to go by.
Environment environment_in(const Report& report, const std::string& label) {
  Environment environment{label};
  const std::string prefix = environment_field(label) + ".";
  for (const auto& [name, value] : report.run.environment) {
    if (name.starts_with(prefix)) environment.variables.emplace(name.substr(prefix.size()), to_text(value));
  }
  if (environment.variables.empty()) environment.variables = parse_environment(label).variables;
  return environment;
}

void add_environment(const Environment& environment, Trials& trials) {
  Variables& known = trials.environments.emplace(environment.label, environment).first->second.variables;
  if (known.empty()) known = environment.variables;
  if (!environment.variables.empty() && known != environment.variables) {
    throw InputError("{} is {} in one launch and {} in another", environment.label, shell_settings(known),
                     shell_settings(environment.variables));
  }
}

// A setting from a file is recorded as FILE:NAME. A run of one environment records its variables too.
bool inherits_ll128(const Report& report) {
  const Variables own =
      report.cases.empty() ? Variables() : environment_in(report, label_of(report.cases.front())).variables;
  return std::ranges::any_of(report.run.environment, [&](const auto& setting) {
    const std::string name = setting.first.substr(setting.first.rfind(':') + 1);
    return !own.contains(name) && forces_ll128({{name, to_text(setting.second)}});
  });
}

void survey(const Report& report, Trials& trials) {
  trials.inherits_ll128 |= inherits_ll128(report);
  bool merged = false;
  for (const auto& [name, status] : report.run.environment) {
    const size_t start = name.find('[') + 1;
    const std::string label = name.substr(start, name.size() - start - 1);
    if (name != environment_field(label)) continue;
    merged = true;
    const bool cut_short = to_text(status) == name_of(RunStatus::Incomplete);
    if (to_text(status) != name_of(RunStatus::Ok) && !cut_short) trials.failed.insert(label);
  }
  const bool failed_alone =
      !merged && report.status != RunStatus::Ok && report.status != RunStatus::Incomplete;
  std::set<std::string> seen;
  for (const CaseResult& result : report.cases) {
    const std::string label = label_of(result, trials);
    if (seen.insert(label).second) {
      add_environment(trials.sweeps_environments() ? environment_in(report, label)
                                                   : environment_of_axes(result, trials.axes),
                      trials);
    }
    if (result.status != CaseStatus::Skipped && (failed_alone || result.status != CaseStatus::Ok))
      trials.failed.insert(label);
  }
}

}  // namespace

Trials trials_of(const LaunchSet& set, const std::string& named_baseline) {
  Trials trials{.axes = swept_axes(set)};
  trials.baseline = baseline_of(set, trials, named_baseline);
  const std::string& baseline = trials.baseline;
  for (const Launch& launch : set.launches) survey(launch.report, trials);
  if (!trials.environments.contains(baseline) && !trials.environments.empty()) {
    std::vector<std::string_view> labels;
    for (const auto& entry : trials.environments) labels.push_back(entry.first);
    throw InputError("{}; add {{}} to the sweep's env, or name one with --baseline",
                     unknown_name_message("baseline environment", baseline, labels));
  }
  if (trials.environments.size() < 2 && trials.failed.empty())
    throw InputError(
        "there is nothing to choose from: launch a config that sweeps the axis 'env', or 'blocks' or "
        "'policy' with 'beside'");
  std::erase_if(trials.environments, [&](const auto& entry) {
    return entry.first != baseline && trials.failed.contains(entry.first);
  });

  std::map<CaseKey, size_t> positions;
  for (CaseHistory& history : case_histories(set)) {
    const std::string label = label_of(*history.results.front(), trials);
    if (history.timed.empty() && label == baseline) ++trials.untimed;
    if (history.timed.empty() || !trials.environments.contains(label)) continue;
    const auto [entry, fresh] = positions.emplace(history.key().without(trials.axes), trials.cases.size());
    Trial& trial = fresh ? trials.cases.emplace_back() : trials.cases[entry->second];
    if (label == baseline) {
      trial.usual = history.timed.front();
      trial.usual_us = median(history.times_us());
      for (const CaseResult* result : history.timed) trial.calls = std::max(trial.calls, weight_of(*result));
    }
    trial.timed.emplace(label, std::move(history));
  }
  std::erase_if(trials.cases, [](const Trial& trial) { return trial.usual == nullptr; });
  if (trials.cases.empty()) throw InputError("no case was measured in the baseline, {}", baseline);
  return trials;
}

void Mix::add(const Trial& trial) {
  if (trial.calls > 0 && !std::exchange(weighted_, true)) cases_.clear();
  if (trial.calls > 0 || !weighted_) cases_.push_back(&trial);
}

double Mix::usual_total() const {
  double total = 0;
  for (const Trial* trial : cases_) total += weight(*trial) * trial->usual_us;
  return total;
}

std::vector<double> Mix::totals(const std::string& environment) const {
  std::vector<double> sums;
  for (const Trial* trial : cases_) {
    const auto found = trial->timed.find(environment);
    if (found == trial->timed.end()) return {};
    const std::vector<double> times_us = found->second.times_us();
    sums.resize(sums.empty() ? times_us.size() : std::min(sums.size(), times_us.size()));
    for (size_t launch = 0; launch < sums.size(); ++launch) sums[launch] += weight(*trial) * times_us[launch];
  }
  return sums;
}

std::optional<Method> method_of(const CaseResult& result) {
  Method method{field_text(result.resolved, "algorithm"), field_text(result.resolved, "protocol"),
                static_cast<int>(
                    std::clamp<int64_t>(whole_field(result.resolved, "channels"), 0, tuner::kMostChannels))};
  if (std::ranges::count(tuner::kAlgorithms, method.algorithm) == 0 ||
      std::ranges::count(tuner::kProtocols, method.protocol) == 0)
    return std::nullopt;
  return method;
}

const CaseResult& result_in(const Trial& trial, const std::string& environment) {
  return *trial.timed.at(environment).timed.front();
}

Method method_in(const Trial& trial, const std::string& environment) {
  return method_of(result_in(trial, environment)).value_or(Method{});
}

bool moves_to_ring(const Trial& trial, const std::string& environment) {
  return method_in(trial, environment).algorithm == "ring" &&
         field_text(trial.usual->resolved, "algorithm") != "ring";
}

bool is_fp8(const Trial& trial) { return field_text(trial.usual->params, "dtype").starts_with("fp8"); }

std::optional<TunerCall> call_of(const CaseResult& result) {
  constexpr std::array kTuned{Op::AllReduce, Op::AllGather, Op::ReduceScatter, Op::Broadcast, Op::Reduce};
  const std::string name = field_text(result.params, "op");
  const auto* op = std::ranges::find_if(kTuned, [&](Op each) { return name_of(each) == name; });
  if (field_text(result.params, "backend") != name_of(BackendKind::Nccl) || op == kTuned.end() ||
      whole_field(result.params, "fused") > 1)
    return std::nullopt;
  TunerCall call{*op, job_ranks(result), static_cast<int>(whole_field(result.resolved, "nodes")),
                 whole_field(result.params, "size_bytes")};
  for (const GroupResult& group : result.loaded_groups()) {
    if (group.ranks.size() != result.groups.front().ranks.size()) return std::nullopt;
    call.ranks = static_cast<int>(group.ranks.size());
    call.size_bytes = group.size_bytes;
  }
  return call.ranks > 1 && call.size_bytes > 0 ? std::optional(call) : std::nullopt;
}

int job_ranks(const CaseResult& result) { return static_cast<int>(whole_field(result.params, "ranks")); }

}  // namespace ringside
