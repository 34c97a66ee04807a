#include "bench/measure/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "bench/analysis/cluster/paths.hpp"
#include "bench/formats/files.hpp"
#include "bench/measure/measure_case.hpp"
#include "bench/measure/sampler.hpp"
#include "bench/runtime/progress.hpp"
#include "bench/runtime/settings.hpp"
#include "bench/runtime/watchdog/stall.hpp"

namespace ringside {
namespace {

CaseStatus status_of(const SharedFailure& failure) {
  if (failure.kind == SharedFailure::Kind::Skip) return CaseStatus::Skipped;
  return failure.kind == SharedFailure::Kind::Timeout ? CaseStatus::Timeout : CaseStatus::Error;
}

std::string not_there(BackendKind kind) { return fmt::format("{} is not there: ", name_of(kind)); }

}  // namespace

Runner::Runner(Machine& machine, std::string nccl_path)
    : machine_(machine),
      world_(machine.world()),
      nccl_path_(std::move(nccl_path)),
      backends_(machine, nccl_path_) {}

void Runner::begin_stage(RunnerOptions options) {
  options_ = std::move(options);
  notes_.clear();
  floors_.clear();
}

// A backend that is broken, or whose library was named, stays in the plan so that the run fails.
Platform Runner::platform() {
  Platform platform{.ranks = world_.size(),
                    .memory = machine_.has_gpu_hardware() ? Memory::Device : Memory::Host};
  if (machine_.gpu() == nullptr) {
    notes_.push_back(
        fmt::format("no GPU is in use ({}), so only host memory can be used", machine_.no_gpu_reason()));
  }
  for (const BackendKind kind : backends_for(/*gpus=*/true)) {
    const std::string absence = backend_type(kind).needs_gpu ? backends_.absence(kind) : "";
    if (absence.empty() || backends_.is_broken(kind) || (kind == BackendKind::Nccl && !nccl_path_.empty())) {
      platform.backends.push_back(kind);
    } else if (machine_.gpu() != nullptr) {
      notes_.push_back(not_there(kind) + absence);
    }
  }
  return platform;
}

Plan Runner::plan(const SweepRequest& request) {
  own_progress.enter("planning");
  Plan plan;
  world_.together([&] {
    plan = make_plan(request, platform(), [&](const std::filesystem::path& path) {
      return world_.broadcast(world_.rank() == 0 ? read_file(path) : "");
    });
    const auto on_gpu = [](const PlannedCase& c) { return c.spec.memory == Memory::Device; };
    const std::string problem = machine_.gpu_problem();
    if (!problem.empty() && std::ranges::any_of(plan.cases, on_gpu))
      throw std::runtime_error(problem + ". --memory host measures without the GPUs");
    // Opening a backend checks its settings, and bad ones are refused before anything is written.
    for (const PlannedCase& planned : plan.cases) backends_.absence(planned.spec.backend);
  });
  // Tracing cannot be stopped once it has started, and would slow the cases that asked to do without it.
  std::stable_partition(plan.cases.begin(), plan.cases.end(),
                        [](const PlannedCase& c) { return !uses_cupti(c.spec); });
  const auto is_untraced = [](const PlannedCase& c) {
    return c.spec.memory == Memory::Device && !uses_cupti(c.spec);
  };
  if (cupti_started_ && std::ranges::any_of(plan.cases, is_untraced))
    notes_.emplace_back("an earlier stage started CUPTI, which may slow the GPU's calls under other timers");
  return plan;
}

RunInfo Runner::prepare(const Plan& plan) {
  RunInfo run{.name = plan.name,
              .planned_cases = std::ssize(plan.cases),
              .config_json = plan.config_json,
              .step = plan.step};
  std::map<Memory, int64_t> largest_bytes;
  for (const PlannedCase& planned : plan.cases) {
    if (!absence_for(planned.spec).empty()) continue;
    int64_t& largest = largest_bytes[planned.spec.memory];
    largest = std::max(largest, extent_of(planned.spec, world_.size()).size_bytes);
  }
  own_progress.enter("measuring the copy floor");
  for (const auto& entry : largest_bytes) {
    const Memory memory = entry.first;
    try {
      world_.together([&] { floors_.try_emplace(memory, machine_, memory, entry.second); });
      run.copy_gb_s.emplace_back(name_of(memory), floors_.at(memory).gb_s());
    } catch (const SharedFailure& failure) {
      if (failure.kind != SharedFailure::Kind::Skip) throw;
      notes_.push_back(fmt::format("there is no copy floor, since measuring it {}", failure.what()));
    }
  }
  world_.together([&] {
    machine_.describe(run);
    topology_ = survey_hosts(machine_);
    run.topology = kinds_of_host(topology_);
    run.environment = recorded_settings();
    for (const Fields& part :
         {host_versions(), machine_.gpu() != nullptr ? machine_.gpu()->versions() : Fields(),
          backends_.versions()}) {
      run.versions.insert(run.versions.end(), part.begin(), part.end());
    }
  });
  return run;
}

std::string Runner::absence_for(const Case& c) {
  if (const std::string& absence = backends_.absence(c.backend); !absence.empty())
    return not_there(c.backend) + absence;
  if (c.memory == Memory::Device && machine_.gpu() == nullptr)
    return "device memory needs a GPU: " + machine_.no_gpu_reason();
  return {};
}

void Runner::start_cupti() {
  own_progress.enter("starting CUPTI");
  try {
    world_.together([&] { machine_.gpu()->make_timer(TimerKind::Cupti); });
    cupti_started_ = true;
  } catch (const SharedFailure& failure) {
    throw SharedFailure(failure.kind,
                        fmt::format("{}; --timer events or --timer host does without it", failure.what()));
  }
}

void Runner::measure(const Case& c, CaseResult& result, Timeline& timeline) {
  if (c.memory == Memory::Host && backend_type(c.backend).needs_gpu) {
    throw Unsupported("{} takes only device memory", name_of(c.backend));
  }
  const bool on_gpu = c.memory == Memory::Device;
  if (on_gpu) machine_.gpu_clocks().begin_case();
  const auto floor = floors_.find(c.memory);
  try {
    measure_case(c, machine_, machine_.device(c.memory), backends_.activate(c.backend),
                 floor == floors_.end() ? nullptr : &floor->second, result,
                 options_.trace ? &timeline : nullptr);
  } catch (const TimedOut& late) {
    if (late.awaited_member >= 0) awaited_rank_ = machine_.team(c.group).members.at(late.awaited_member);
    throw;
  }
  if (on_gpu) result.clocks = summarize_clocks(world_.all_gather(machine_.gpu_clocks().end_case()));
}

// A rank whose own kernel gave up had arrived, even if another waited for it.
void Runner::name_awaited_ranks(CaseResult& result) {
  const std::vector<int> awaited = world_.all_gather(std::exchange(awaited_rank_, -1));
  Stall& stall = stall_.emplace(Stall{result.id, own_progress.phase_text()});
  for (const int rank : std::set(awaited.begin(), awaited.end())) {
    if (rank >= 0 && awaited[rank] < 0)
      stall.ranks.push_back({rank, machine_.host_name(rank), "a kernel gave up waiting for it"});
  }
  result.reason += fmt::format(", in {}", stall.phase);
  if (!stall.ranks.empty()) result.reason += ": " + accusation(stall.ranks);
}

CaseResult Runner::run_case(const PlannedCase& planned, CaseListener& listener) {
  const Case& c = planned.spec;
  const CaseResult unmeasured{.id = planned.id, .params = case_params(c)};
  CaseResult result = unmeasured;
  const std::string absence = absence_for(c);
  if (absence.empty() && uses_cupti(c) && !cupti_started_) start_cupti();
  Timeline timeline;
  listener.begin(unmeasured);
  own_progress.enter("set-up");
  try {
    world_.together([&] {
      if (!absence.empty()) throw Unsupported(absence);
      measure(c, result, timeline);
    });
  } catch (const SharedFailure& failure) {
    result = unmeasured;
    result.status = status_of(failure);
    result.reason = failure.what();
    result.cause = failure.cause;
    if (result.status == CaseStatus::Error) result.failed_rank = failure.rank;
    if (!backends_.absence(c.backend).empty()) result.cause = Cause::BackendAbsent;
    if (result.status == CaseStatus::Timeout) name_awaited_ranks(result);
  }
  own_progress.enter("recording");
  world_.together([&] {
    if (world_.rank() == 0 && options_.add_metrics) options_.add_metrics(result);
    if (world_.rank() == 0) check_limits(planned.limits, result);
    listener.end(result, timeline);
  });
  return result;
}

void Runner::weigh(const PlannedCase& planned, const CaseResult& result, Outcome& outcome) {
  const std::string reason = fmt::format("{}: {}", result.id, result.reason);
  if (result.status == CaseStatus::WrongData) outcome.worsen({RunStatus::WrongData, reason});
  if (result.status == CaseStatus::Error) outcome.worsen({RunStatus::Error, reason});
  if (result.status == CaseStatus::Timeout) outcome.worsen({RunStatus::Timeout, reason, stall_});
  // A kept case may have lacked a backend that this job has.
  const bool was_absent = result.cause == Cause::BackendAbsent;
  if (!options_.allow_skips && (was_absent || !absence_for(planned.spec).empty()))
    outcome.worsen({RunStatus::Error, result.reason + " (--allow-skips accepts this)"});
}

Outcome Runner::run(const Plan& plan, CaseListener& listener, std::span<const CaseResult> kept) {
  Outcome outcome;
  bool any_ran = false;
  const auto count = [&](size_t index, const CaseResult& result) {
    any_ran |= result.status != CaseStatus::Skipped;
    weigh(plan.cases[index], result, outcome);
  };
  try {
    for (size_t index = 0; index < kept.size(); ++index) count(index, kept[index]);
    for (auto index = world_.max(kept.size()); index < plan.cases.size(); ++index) {
      const CaseResult result = run_case(plan.cases[index], listener);
      count(index, result);
      if (result.status == CaseStatus::Timeout) return outcome;
      if (result.status == CaseStatus::Ok) continue;
      // Ranks may have got to different points, and a GPU that has faulted ends the run here.
      world_.together([&] {
        if (machine_.gpu() != nullptr) machine_.gpu()->synchronize();
        backends_.release();
      });
    }
    own_progress.enter("freeing the buffers");
    world_.together([&] { backends_.release(); });
  } catch (const SharedFailure& failure) {
    outcome.worsen(outcome_of(failure));
  }
  if (!any_ran) worsen(outcome, RunStatus::Error, "nothing ran: every case was skipped", Cause::NothingRan);
  return outcome;
}

Outcome outcome_of(const SharedFailure& failure) {
  return {failure.kind == SharedFailure::Kind::Timeout ? RunStatus::Timeout : RunStatus::Error,
          failure.what()};
}

}  // namespace ringside
