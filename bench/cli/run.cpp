#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <iostream>

#include "bench/cli/commands.hpp"
#include "bench/cli/output_file.hpp"
#include "bench/cli/recorder.hpp"
#include "bench/cli/sweep_options.hpp"
#include "bench/cli/together.hpp"
#include "bench/formats/trace_file.hpp"
#include "bench/measure/runner.hpp"
#include "bench/model/launches.hpp"
#include "bench/runtime/watchdog.hpp"

namespace ringside {
namespace {

std::filesystem::path fresh_folder(std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, '-');
  const std::string stem = fmt::format("results/runs/{}-{}", name.substr(0, 64), utc_now("%Y%m%d-%H%M%S"));
  std::string path = stem;
  for (int attempt = 2; std::filesystem::exists(path); ++attempt) path = fmt::format("{}-{}", stem, attempt);
  return path;
}

class RunCommand : public Command, CaseListener {
 public:
  [[nodiscard]] std::string name() const override { return "run"; }
  [[nodiscard]] std::string summary() const override { return "Measure a sweep, under mpirun or srun"; }

  std::vector<Option> options() override {
    return sweep_.options({
        {"--out", "DIR", "the folder for the results [$RINGSIDE_OUT, or results/runs/NAME-TIME]", &out_},
        {"--overwrite", "", "replace results that are already in the folder", &overwrite_},
        {"--timeout", "SECONDS", fmt::format("end the run when one case takes longer [{}]", kDefaultTimeoutS),
         &timeout_},
        {"--allow-skips", "", "exit 0 even where a backend that was named is not there", &allow_skips_},
        {"--trace", "FILE", "write each case's first samples as a trace for Perfetto", &trace_},
        {"--nccl", "PATH", "the NCCL library to load [$RINGSIDE_NCCL, or libnccl.so.2]", &nccl_},
    });
  }

  void prepare(const std::vector<std::string>& command_line) override {
    command_line_ = command_line;
    check_launch(world_.emplace(), command_line);
  }

  [[nodiscard]] bool speaks() const override { return !world_ || world_->rank() == 0; }

  ExitCode run() override {
    const double timeout_s = parse_timeout_s(timeout_);
    watchdog_.emplace(watchdog_allowance_s(world(), timeout_s),
                      [this, timeout_s](const std::string& step) { time_out(step, timeout_s); });
    Outcome outcome;
    as_input(world(), [&] { outcome = run_sweep(timeout_s); });
    if (outcome.status != RunStatus::Ok && speaks()) std::cerr << "ringside: " << outcome.reason << '\n';
    const size_t missed = recorder_ ? recorder_->missed_cases() : 0;
    if (missed > 0)
      std::cerr << fmt::format("ringside: {} case{} missed an expectation\n", missed, missed == 1 ? "" : "s");
    if (outcome.status != RunStatus::Ok) return exit_code_for(outcome.status);
    return world().max(static_cast<double>(missed)) > 0 ? ExitCode::Finding : ExitCode::Ok;
  }

 private:
  World& world() { return world_.value(); }

  Outcome run_sweep(double timeout_s) {
    // A kernel gives up before the watchdog does, since it can say whom it waited for.
    Machine machine(world(), timeout_s / 2);
    Runner runner(machine, {nccl_path(nccl_), allow_skips_, trace_.has_value()});
    const Plan plan = runner.plan(sweep_.request());
    on_rank_0(world(), [&] {
      // From `launch`, through a wrapper script that does not pass its arguments on.
      if (const char* launched = std::getenv("RINGSIDE_OUT"); launched != nullptr && !out_) out_ = launched;
      RunFolder folder(out_ ? std::filesystem::path(*out_) : fresh_folder(plan.name), overwrite_);
      check_output("--trace", trace_, std::array{sweep_.request().config_path});
      if (trace_ && is_run_file(*trace_)) throw InputError("--trace: that name belongs to a run's results");
      if (trace_ && holds_other_than_trace(*trace_))
        throw InputError(fmt::format("--trace {}: that would overwrite a file that is not a trace", *trace_));
      recorder_.emplace(std::move(folder), trace_);
    });
    RunInfo run = runner.prepare(plan);
    run.started = utc_now();
    run.command = command_line_;
    on_rank_0(world(), [&] { recorder_->start(run, runner.notes()); });
    Outcome outcome = runner.run(plan, *this);
    watchdog_->begin("shutdown");
    on_rank_0(world(), [&] { recorder_->finish(outcome.status, outcome.reason); });
    return outcome;
  }

  void begin(const CaseResult& unmeasured) override {
    watchdog_->begin(unmeasured.id);
    if (recorder_) recorder_->begin(unmeasured);
  }

  void end(const CaseResult& result, const Timeline& timeline) override {
    if (recorder_) recorder_->end(result, timeline);
  }

  void time_out(const std::string& step, double timeout_s) {
    const std::string reason = timeout_reason(step, timeout_s);
    std::cerr << fmt::format("ringside: {}{}\n", speaks() ? "" : fmt::format("rank {}: ", world().rank()),
                             reason);
    try {
      if (recorder_) recorder_->time_out(reason);
    } catch (const std::exception& error) {
      std::cerr << "ringside: " << error.what() << '\n';
    }
  }

  SweepOptions sweep_;
  std::optional<std::string> out_;
  std::optional<std::string> timeout_;
  std::optional<std::string> nccl_;
  std::optional<std::string> trace_;
  bool overwrite_ = false;
  bool allow_skips_ = false;
  std::vector<std::string> command_line_;
  std::optional<Recorder> recorder_;
  std::optional<Watchdog> watchdog_;
  std::optional<World> world_;  // last, so that the watchdog outlasts MPI's shutdown
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace ringside
