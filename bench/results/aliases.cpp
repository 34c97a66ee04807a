#include "bench/results/aliases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "bench/formats/scan.hpp"
#include "bench/model/case_key.hpp"
#include "bench/model/environment.hpp"

namespace ringside {
namespace {

// The settings without which a verdict would change, and the values of theirs that tell nothing else.
constexpr auto kJudgedSettings = name_list("NCCL_NET", "NCCL_IB_DISABLE", "NCCL_MNNVL_ENABLE");
constexpr auto kJudgedValues = name_list("socket", "0", "1");

// What Ringside itself writes into `resolved` as text. A plugin may write anything.
constexpr auto kOwnResolved = name_list("algorithm", "protocol", "network", "nodes", "transfer", "timer",
                                        "call", "path", "stopped_by", "source", "unknown", "cublas");

bool is_path(const Value& value) {
  const std::string text = " " + to_text(value);
  return std::ranges::any_of(name_list(" /", "~/", "./", "=/", ":/", "(/"),
                             [&](std::string_view sign) { return contains(text, sign); });
}

// After a sweep of environments, some versions are named after one.
void drop_paths(Fields& fields) {
  std::erase_if(fields, [](const auto& field) {
    return is_path(field.second) || field.first.ends_with("_path") || contains(field.first, '[');
  });
}

}  // namespace

void leave_out(std::string& text) {
  if (!text.empty()) text = kLeftOut;
}

std::string Aliases::alias(const std::string& kind, const std::string& name) {
  if (name.empty()) return {};
  std::map<std::string, size_t>& numbers = numbers_[kind];
  return kind + std::to_string(numbers.try_emplace(name, numbers.size() + 1).first->second);
}

std::string Aliases::host(const std::string& name) {
  std::string lower = name;
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return alias("host", lower);
}

std::string Aliases::environment(const std::string& label) {
  return label == kDefaultEnvironment ? label : alias("env", label);
}

std::string Aliases::case_id(const std::string& id) {
  CaseKey key(id);
  for (CaseKey::Part& part : key.parts) {
    if (part.axis == "env") part.value = environment(part.value);
  }
  return key.text();
}

// A name is ORIGIN NAME, where the origin is nothing, one of NCCL's files, or an environment.
Fields Aliases::kept_settings(const Fields& settings) {
  Fields kept;
  std::string others;
  for (const auto& [field, value] : settings) {
    const size_t start = field.find_last_of(":.") + 1;
    const std::string name = field.substr(start);
    if (std::ranges::count(kJudgedSettings, name) == 0 ||
        std::ranges::count(kJudgedValues, canonical_name(to_text(value))) == 0) {
      others += fmt::format("{}={}\n", field, to_text(value));
      continue;
    }
    const size_t open = field.find('[');
    const size_t close = field.rfind(']');
    const std::string origin =
        open < close && close != kNone
            ? environment_field(environment(field.substr(open + 1, close - open - 1))) + "."
            : "";
    if (find_field(kept, origin + name) == nullptr) kept.emplace_back(origin + name, value);
  }
  // So that a comparison can still say that some setting changed.
  if (!others.empty()) kept.emplace_back("left_out", alias("settings", others));
  return kept;
}

void Aliases::apply(std::vector<HostInfo>& hosts) {
  for (HostInfo& each : hosts) each.name = host(each.name);
}

void Aliases::apply(Topology& topology) {
  for (HostTopology& each : topology) {
    each.name = host(each.name);
    for (std::string& other : each.alike) other = host(other);
    drop_paths(each.summary);
    leave_out(each.driver_fault);
  }
}

void Aliases::apply(RunInfo& run) {
  apply(run.hosts);
  for (EarlierJob& job : run.resumed_from) apply(job.hosts);
  for (GpuInfo& gpu : run.gpus) {
    gpu.host = host(gpu.host);
    gpu.uuid = alias("gpu", gpu.uuid);
  }
  apply(run.topology);
  drop_paths(run.versions);
  run.environment = kept_settings(run.environment);
  run.name.clear();
  run.command.clear();
  run.config_json.clear();
  run.plan_digest.clear();
  run.step.reset();  // it describes a model, in the config's own words
  if (!run.stall) return;
  leave_out(run.stall->step);  // a round names its hosts
  leave_out(run.stall->phase);
  for (StalledRank& rank : run.stall->ranks) {
    rank.host = host(rank.host);
    leave_out(rank.evidence);
  }
}

void Aliases::apply(CaseResult& result) {
  result.id = case_id(result.id);
  leave_out(result.reason);
  for (auto& [name, value] : result.params) {
    if (name == "env") value = environment(to_text(value));
  }
  drop_paths(result.params);
  std::erase_if(result.resolved, [](const auto& field) {
    return std::holds_alternative<std::string>(field.second) &&
           std::ranges::count(kOwnResolved, field.first) == 0;
  });
  drop_paths(result.resolved);
}

void Aliases::apply(Acceptance& acceptance) {
  apply(acceptance.run);
  leave_out(acceptance.reason);
  for (StageRecord& stage : acceptance.stages) leave_out(stage.not_run);
}

}  // namespace ringside
