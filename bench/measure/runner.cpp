#include "bench/measure/runner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/analysis/cluster/paths.hpp"
#include "bench/formats/files.hpp"
#include "bench/measure/measure_case.hpp"
#include "bench/measure/sampler.hpp"
#include "bench/measure/survey.hpp"
#include "bench/runtime/settings.hpp"

namespace ringside {
namespace {

// Of a run's statuses, the one that comes first after Ok wins.
void worsen(Outcome& outcome, RunStatus status, const std::string& reason) {
  if (outcome.status == RunStatus::Ok || status < outcome.status) outcome = {status, reason};
}

CaseStatus status_of(const SharedFailure& failure) {
  if (failure.kind == SharedFailure::Kind::Skip) return CaseStatus::Skipped;
  return failure.kind == SharedFailure::Kind::Timeout ? CaseStatus::Timeout : CaseStatus::Error;
}

}  // namespace

Runner::Runner(Machine& machine, RunnerOptions options)
    : machine_(machine),
      world_(machine.world()),
      options_(std::move(options)),
      backends_(machine, options_.nccl_path) {}

// A backend that is broken, or whose library was named, stays in the plan so that the run fails.
Platform Runner::platform() {
  Platform platform{
      world_.size(), {BackendKind::Mpi}, machine_.gpu() != nullptr ? Memory::Device : Memory::Host};
  if (machine_.gpu() == nullptr) {
    notes_.push_back(
        fmt::format("no GPU is in use ({}), so only mpi with host memory can run", machine_.no_gpu_reason()));
  }
  for (const BackendKind kind : {BackendKind::Nccl, BackendKind::Peer}) {
    const std::string& absence = backends_.absence(kind);
    if (absence.empty() || backends_.is_broken(kind) ||
        (kind == BackendKind::Nccl && !options_.nccl_path.empty())) {
      platform.backends.push_back(kind);
    } else if (machine_.gpu() != nullptr) {
      notes_.push_back(fmt::format("{} is not there: {}", name_of(kind), absence));
    }
  }
  return platform;
}

Plan Runner::plan(const SweepRequest& request) {
  Plan plan;
  world_.together([&] {
    plan = make_plan(request, platform(), [&](const std::filesystem::path& path) {
      return world_.broadcast(world_.rank() == 0 ? read_file(path) : "");
    });
  });
  // Tracing cannot be stopped once it has started, and would slow the cases that asked to do without it.
  std::stable_partition(plan.cases.begin(), plan.cases.end(),
                        [](const PlannedCase& c) { return !uses_cupti(c.spec); });
  return plan;
}

RunInfo Runner::prepare(const Plan& plan) {
  RunInfo run{.name = plan.name, .planned_cases = std::ssize(plan.cases), .config_json = plan.config_json};
  std::map<Memory, int64_t> largest_bytes;
  for (const PlannedCase& planned : plan.cases) {
    if (!absence_for(planned.spec).empty()) continue;
    int64_t& largest = largest_bytes[planned.spec.memory];
    largest = std::max(largest, extent_of(planned.spec, world_.size()).size_bytes);
  }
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
  if (std::any_of(run.gpus.begin(), run.gpus.end(),
                  [](const GpuInfo& gpu) { return gpu.ranks.size() > 1 && !gpu.mps; })) {
    notes_.emplace_back(
        "warning: ranks share a GPU without MPS, so they take turns and a call takes milliseconds; give each "
        "rank "
        "a GPU, or put scripts/with-mps in front of mpirun");
  }
  return run;
}

std::string Runner::absence_for(const Case& c) {
  if (const std::string& absence = backends_.absence(c.backend); !absence.empty()) {
    return fmt::format("{} is not there: {}", name_of(c.backend), absence);
  }
  if (c.memory == Memory::Device && machine_.gpu() == nullptr)
    return "device memory needs a GPU: " + machine_.no_gpu_reason();
  return {};
}

void Runner::start_cupti() {
  try {
    world_.together([&] { machine_.gpu()->make_timer(TimerKind::Cupti); });
    cupti_started_ = true;
  } catch (const SharedFailure& failure) {
    throw SharedFailure(failure.kind,
                        fmt::format("{}; --timer events or --timer host does without it", failure.what()));
  }
}

CaseResult Runner::run_case(const PlannedCase& planned, CaseListener& listener) {
  const Case& c = planned.spec;
  const CaseResult unmeasured{.id = planned.id, .params = case_params(c)};
  CaseResult result = unmeasured;
  const std::string absence = absence_for(c);
  if (absence.empty() && uses_cupti(c) && !cupti_started_) start_cupti();
  Timeline timeline;
  listener.begin(unmeasured);
  try {
    world_.together([&] {
      if (!absence.empty()) throw Unsupported(absence);
      if (c.memory == Memory::Host && !takes_host_memory(c.backend)) {
        throw Unsupported(fmt::format("{} takes only device memory", name_of(c.backend)));
      }
      const auto floor = floors_.find(c.memory);
      measure_case(c, machine_, backends_.activate(c.backend),
                   floor == floors_.end() ? nullptr : &floor->second, result,
                   options_.trace ? &timeline : nullptr);
    });
  } catch (const SharedFailure& failure) {
    result = unmeasured;
    result.status = status_of(failure);
    result.reason = failure.what();
  }
  if (world_.rank() == 0) check_limits(planned.limits, result);
  world_.together([&] { listener.end(result, timeline); });
  return result;
}

Outcome Runner::run(const Plan& plan, CaseListener& listener) {
  Outcome outcome;
  bool any_ran = false;
  try {
    for (const PlannedCase& planned : plan.cases) {
      const CaseResult result = run_case(planned, listener);
      const std::string reason = fmt::format("{}: {}", result.id, result.reason);
      any_ran |= result.status != CaseStatus::Skipped;
      if (result.status == CaseStatus::WrongData) worsen(outcome, RunStatus::WrongData, reason);
      if (result.status == CaseStatus::Error) worsen(outcome, RunStatus::Error, reason);
      if (result.status == CaseStatus::Timeout) throw SharedFailure(SharedFailure::Kind::Timeout, reason);
      if (!options_.allow_skips && !absence_for(planned.spec).empty()) {
        worsen(outcome, RunStatus::Error, result.reason + " (--allow-skips accepts this)");
      }
      if (result.status == CaseStatus::Ok) continue;
      // Ranks may have got to different points, and a GPU that has faulted ends the run here.
      world_.together([&] {
        if (machine_.gpu() != nullptr) machine_.gpu()->synchronize();
        backends_.release();
      });
    }
    world_.together([&] { backends_.release(); });
  } catch (const SharedFailure& failure) {
    worsen(outcome, failure.kind == SharedFailure::Kind::Timeout ? RunStatus::Timeout : RunStatus::Error,
           failure.what());
  }
  if (!any_ran) worsen(outcome, RunStatus::Error, "nothing ran: every case was skipped");
  return outcome;
}

}  // namespace ringside
