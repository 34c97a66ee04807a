#include <fmt/core.h>

#include <ostream>

#include "bench/backends/peer/peer_stress.hpp"
#include "bench/job/stages.hpp"
#include "bench/runtime/progress.hpp"

namespace ringside {
namespace {

class StressStage : public Stage {
 public:
  StressStage(MpiJob& job, const StressOptions& options) : job_(job), options_(options) {}

  StageResult measure() override {
    Machine& machine = job_.machine();
    if (machine.gpu() == nullptr)
      return {{RunStatus::Error, "stress needs GPUs: " + machine.no_gpu_reason()}};
    if (const std::string problem = machine.gpu_problem(); !problem.empty())
      return {{RunStatus::Error, problem}};
    if (job_.world().size() == 1)
      throw InputError("one rank waits for nobody; start several, as in 'mpirun -np 8 ringside stress'");

    const StressRequest request{job_.options().nccl_path, options_.collectives, options_.exchanges,
                                [this] { job_.begin_step(step_); }};
    Outcome outcome;
    for (const StressPart& part : peer_stress_parts(machine, request)) {
      outcome.worsen(run(part));
      if (outcome.status == RunStatus::Timeout) break;
    }
    if (machine.ranks_per_gpu() > 1) print("Ranks share a GPU, which hides faults that links would show.");
    return {outcome};
  }

 private:
  Outcome run(const StressPart& part) {
    World& world = job_.world();
    job_.begin_step(step_ = part.name);
    own_progress.enter("the stress test");
    const int ranks = job_.machine().team(part.group).size();
    StressFinding finding;
    try {
      world.together([&] { finding = part.run(); });
    } catch (const SharedFailure& failure) {
      const std::string reason = fmt::format("{}: {}", part.name, failure.what());
      if (failure.kind != SharedFailure::Kind::Skip) return {outcome_of(failure).status, reason};
      print(fmt::format("{}: skipped, since {}", part.name, failure.what()));
      if (options_.allow_skips) return {};
      return {RunStatus::Error, part.name + " could not be tested (--allow-skips accepts this)"};
    }
    const std::optional<int> wrong = world.first_rank(!finding.wrong.empty());
    print(fmt::format("{}: {} calls among {} ranks, {}", part.name, finding.calls, ranks,
                      wrong ? "WRONG DATA" : "all right"));
    if (!wrong) return {};
    return {RunStatus::WrongData,
            fmt::format("{}: rank {} on {}, {}", part.name, *wrong, job_.machine().host_name(*wrong),
                        world.broadcast(finding.wrong, *wrong))};
  }

  void print(const std::string& line) {
    if (job_.world().rank() == 0) job_.console().out << line << std::endl;
  }

  MpiJob& job_;
  StressOptions options_;
  std::string step_;
};

}  // namespace

StageResult run_stress(MpiJob& job, const StressOptions& options) {
  return job.run_stage(std::make_unique<StressStage>(job, options), {});
}

}  // namespace ringside
