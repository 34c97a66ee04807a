#include "bench/results/resume.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/formats/rank_files.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/model/errors.hpp"
#include "bench/ops/axes.hpp"
#include "kernels/portable.hpp"

namespace ringside {
namespace {

// What the figures depend on. A job that the scheduler starts again may get other hosts of the same kind.
Fields conditions_of(const RunInfo& run) {
  constexpr auto kFree = name_list("linux", "nccl_path", "nccl_ep_path", "CUDA_VISIBLE_DEVICES");
  Fields conditions{{"the number of ranks", int64_t{run.ranks}},
                    {"the number of hosts", int64_t{std::ssize(run.hosts)}},
                    {"the number of GPUs", int64_t{std::ssize(run.gpus)}}};
  for (const HostInfo& host : run.hosts) {
    conditions.emplace_back(
        fmt::format("the list of ranks on rank {}'s host", host.ranks.empty() ? 0 : host.ranks[0]),
        fmt::format("{}", fmt::join(host.ranks, ",")));
  }
  for (size_t i = 0; i < run.gpus.size(); ++i)
    conditions.emplace_back(fmt::format("GPU {}", i),
                            run.gpus[i].name + (run.gpus[i].mps ? " under MPS" : ""));
  const auto add = [&](const Fields& fields, std::string_view prefix) {
    for (const auto& [name, value] : fields) {
      if (std::ranges::count(kFree, name) == 0 && !name.starts_with("NCCL_DEBUG"))
        conditions.emplace_back(std::string(prefix) + name, value);
    }
  };
  add(run.versions, "the version of ");
  add(run.environment, "");
  return conditions;
}

// Empty where there is none.
std::string difference(const RunInfo& earlier, const RunInfo& run) {
  if (earlier.plan_digest.empty()) return "it was not written by 'ringside run' of this version";
  if (earlier.soak) return "it is a soak";
  const Fields was = conditions_of(earlier);
  const Fields is = conditions_of(run);
  const auto shown = [](const Fields& fields, const std::string& name) {
    return find_field(fields, name) != nullptr ? field_text(fields, name) : "not set";
  };
  for (const Fields* side : {&was, &is}) {
    for (const auto& [name, value] : *side) {
      if (shown(was, name) != shown(is, name))
        return fmt::format("{} was {}, and is now {}", name, shown(was, name), shown(is, name));
    }
  }
  if (earlier.config_json != recorded_config(run.config_json)) return "its config was different";
  if (earlier.plan_digest == run.plan_digest) return {};
  return fmt::format("its flags, or the files that they name, gave other cases; its command was: {}",
                     fmt::join(earlier.command, " "));
}

}  // namespace

std::string plan_digest(const Plan& plan) {
  uint64_t hash = 0;
  for (const PlannedCase& planned : plan.cases) {
    // The first two limits have fixed places, so that a run of 0.1.0 keeps its digest.
    std::map<std::string, double> limits = planned.limits.by_key;
    std::string text = planned.id;
    for (const char* key : {"min_busbw_gb_s", "max_time_us"}) {
      text += fmt::format(" {}", limits.contains(key) ? limits[key] : -1);
      limits.erase(key);
    }
    for (const auto& [key, limit] : limits) text += fmt::format(" {}={}", key, limit);
    for (const auto& [name, value] : case_params(planned.spec)) text += " " + to_text(value);
    for (const unsigned char byte : text) hash = kernels::mix(hash, byte);
  }
  return fmt::format("{:016x}", hash);
}

std::vector<CaseResult> take_over(const std::filesystem::path& folder, const Plan& plan, RunInfo& run) {
  if (!holds_run(folder) || holds_early_end(folder)) return {};
  Report earlier = read_run(folder);
  std::vector<CaseResult>& cases = earlier.cases;
  // A large job's lists stay in their files. Loading each into a copy refuses one that is missing or damaged.
  for (CaseResult copy : cases) load_rank_lists(copy);
  const auto refusal = [&](const std::string& why) {
    return InputError("--resume: cannot go on with the run in {}: {}", folder.string(), why);
  };
  if (const std::string why = difference(earlier.run, run); !why.empty()) throw refusal(why);

  int64_t own = std::ssize(cases);
  for (const EarlierJob& job : earlier.run.resumed_from) own -= job.cases;

  // What ended the last job is tried again. Wrong data stays: a second try must not hide it.
  if (own > 0 && !cases.empty() &&
      (cases.back().status == CaseStatus::Timeout || cases.back().status == CaseStatus::Error)) {
    cases.pop_back();
    --own;
  }
  for (size_t i = 0; i < cases.size(); ++i) {
    if (i >= plan.cases.size() || cases[i].id != plan.cases[i].id)
      throw refusal(
          fmt::format("its case {}, {}, is not the one that was planned there", i + 1, cases[i].id));
  }
  run.resumed_from = earlier.run.resumed_from;
  if (own > 0) run.resumed_from.push_back({earlier.run.started, own, earlier.run.hosts});
  return std::move(cases);
}

}  // namespace ringside
