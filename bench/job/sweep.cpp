#include <fmt/chrono.h>

#include <algorithm>
#include <cctype>

#include "bench/analysis/expected/expected.hpp"
#include "bench/job/stages.hpp"
#include "bench/ops/op.hpp"
#include "bench/results/output.hpp"
#include "bench/results/recorder.hpp"
#include "bench/results/resume.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

Destination fresh_folder(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, '-');
  return {
      .folder = fmt::format("results/runs/{:.64}-{:%Y%m%d-%H%M%S}", name, fmt::gmtime(std::time(nullptr))),
      .fresh = true};
}

bool is_alone_in_exchanges(const Plan& plan) {
  return std::ranges::any_of(plan.cases, [](const PlannedCase& planned) {
    return planned.spec.ranks == 1 && op_type(planned.spec.op).reach == Reach::Team;
  });
}

class SweepStage : public Stage, CaseListener {
 public:
  SweepStage(MpiJob& job, SweepOptions options)
      : job_(job), options_(std::move(options)), recorder_(job.console()) {}

  StageResult measure() override {
    World& world = job_.world();
    Runner& runner = job_.runner();
    std::optional<std::string>& out = options_.folder;
    runner.begin_stage({.allow_skips = options_.allow_skips,
                        .trace = options_.trace_path.has_value(),
                        .add_metrics = [this](CaseResult& result) { add_expected_metrics(facts_, result); }});
    if (world.rank() == 0) options_.request.answer_folder = out.value_or("");
    const Plan plan = runner.plan(options_.request);
    on_rank_0(world, [&] {
      check_outputs();
      criteria_ = read_criteria(options_.criteria);
    });
    if (world.broadcast(!out)) out = job_.take_folder(fresh_folder(plan.name));
    std::optional<RunFolder> folder;
    on_rank_0(world, [&] { folder.emplace(out.value_or(""), options_.overwrite || options_.resume); });
    RunInfo run = runner.prepare(plan);
    if (options_.soak_s) run.soak = {.seconds = *options_.soak_s};
    std::vector<CaseResult> kept;
    job_.announce(run, [&] {
      std::vector<std::string> notes = runner.notes();
      if (is_alone_in_exchanges(plan)) {
        notes.emplace_back(
            "this is one rank, with no other to exchange data with; start several, as in 'mpirun -np 8 "
            "ringside run'");
      }
      facts_ = facts_of(run, criteria_);
      run.plan_digest = plan_digest(plan);
      if (options_.resume) kept = take_over(folder.value().path(), plan, run);
      if (!kept.empty()) notes.push_back(fmt::format("resuming: {} of the cases are done", kept.size()));
      recorder_.start(folder.value(), {.run = run, .cases = kept}, options_.trace_path, notes);
    });
    const Outcome outcome = options_.soak_s ? soak(plan, *options_.soak_s) : runner.run(plan, *this, kept);
    return {outcome, recorder_.findings()};
  }

  bool finish(const Outcome& outcome) override { return recorder_.finish(outcome); }

 private:
  void check_outputs() const {
    if (options_.resume && !options_.folder)
      throw InputError("--resume needs --out, the folder of the run to go on with");
    const std::optional<std::string>& trace = options_.trace_path;
    check_output("--trace", trace,
                 std::array{options_.request.config_path, options_.criteria.spec_path.value_or("")});
    if (trace && is_run_file(*trace)) throw InputError("--trace: that name belongs to a run's results");
    if (trace && holds_other_than_trace(*trace))
      throw InputError("--trace {}: that would overwrite a file that is not a trace", *trace);
  }

  // Whole passes, until the time is up or one of them fails.
  Outcome soak(const Plan& plan, double seconds) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    Outcome outcome;
    do {
      outcome = job_.runner().run(plan, *this);
      recorder_.end_pass(job_.world().max(resident_bytes()));
    } while (!job_.world().any(outcome.status != RunStatus::Ok || std::chrono::steady_clock::now() >= end));
    return outcome;
  }

  void begin(const CaseResult& unmeasured) override {
    job_.begin_step(unmeasured.id, unmeasured);
    recorder_.begin(unmeasured);
  }

  void end(const CaseResult& result, const Timeline& timeline) override { recorder_.end(result, timeline); }

  MpiJob& job_;
  SweepOptions options_;
  Recorder recorder_;
  Criteria criteria_;  // these two are rank 0's
  ClusterFacts facts_;
};

}  // namespace

StageResult run_sweep(MpiJob& job, const SweepOptions& options) {
  if (options.resume && (options.overwrite || options.soak_s))
    throw InputError("--resume cannot go with {}", options.overwrite ? "--overwrite" : "--soak");
  Destination destination = fresh_folder("run");
  if (options.folder) destination = {*options.folder, options.overwrite, options.resume};
  return job.run_stage(std::make_unique<SweepStage>(job, options), destination);
}

}  // namespace ringside
