#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <fstream>

#include "bench/cli/commands.hpp"
#include "bench/cli/mpi_command.hpp"
#include "bench/cli/output_file.hpp"
#include "bench/cli/recorder.hpp"
#include "bench/cli/resume.hpp"
#include "bench/cli/sweep_options.hpp"
#include "bench/measure/runner.hpp"

namespace ringside {
namespace {

std::filesystem::path default_folder(std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, '-');
  return fmt::format("results/runs/{}-{}", name.substr(0, 64), utc_now("%Y%m%d-%H%M%S"));
}

int64_t resident_bytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

class RunCommand : public MpiCommand, CaseListener {
 public:
  [[nodiscard]] std::string name() const override { return "run"; }
  [[nodiscard]] std::string summary() const override { return "Measure a sweep, under mpirun or srun"; }

  std::vector<Option> options() override {
    return sweep_.options(shared_options(
        {"--out", "DIR", "the folder for the results [$RINGSIDE_OUT, or results/runs/NAME-TIME]"}, "a case",
        {
            {"--resume", "", "run only the cases that the folder lacks", &resume_},
            {"--soak", "TIME", "repeat the sweep for this long, as in 30m, and report drift and stalls",
             &soak_},
            {"--allow-skips", "", "exit 0 even where a backend that was named is not there", &allow_skips_},
            {"--trace", "FILE", "write each case's first samples as a trace for Perfetto", &trace_},
            nccl_option(),
        }));
  }

 private:
  Destination read_arguments() override {
    // From `launch`, through a wrapper script that does not pass its arguments on.
    if (const char* launched = std::getenv("RINGSIDE_OUT"); launched != nullptr && !out_) out_ = launched;
    if (soak_) soak_s_ = parse_option("--soak", *soak_, parse_duration_s);
    if (resume_ && (overwrite_ || soak_))
      throw InputError(fmt::format("--resume cannot go with {}", overwrite_ ? "--overwrite" : "--soak"));
    request_ = sweep_.request();
    return {out_ ? std::filesystem::path(*out_) : default_folder(name()), overwrite_, resume_, !out_};
  }

  void measure() override {
    Machine machine(world(), kernel_patience_s());
    Runner runner(machine, {nccl(), allow_skips_, trace_.has_value()});
    const Plan plan = runner.plan(request_);
    on_rank_0(world(), [&] { check_outputs(); });
    if (world().max(world().rank() == 0 && !out_ ? 1 : 0) > 0)
      out_ = take_folder({.folder = default_folder(plan.name), .fresh = true});
    std::optional<RunFolder> folder;
    on_rank_0(world(), [&] { folder.emplace(out_.value_or(""), overwrite_ || resume_); });
    RunInfo run = runner.prepare(plan);
    if (soak_) run.soak = {.seconds = soak_s_};
    std::vector<CaseResult> kept;
    announce(run, [&] {
      std::filesystem::path path = folder.value().path();
      std::vector<std::string> notes = runner.notes();
      run.plan_digest = plan_digest(plan);
      if (resume_) kept = take_over(path, plan, run);
      if (!kept.empty()) notes.push_back(fmt::format("resuming: {} of the cases are done", kept.size()));
      recorder_.start(folder.value(), {.run = run, .cases = kept}, trace_, notes);
      return path;
    });
    begin_shutdown(soak_ ? soak(runner, plan) : runner.run(plan, *this, kept));
  }

  void check_outputs() const {
    if (resume_ && !out_) throw InputError("--resume needs --out, the folder of the run to go on with");
    check_output("--trace", trace_, std::array{request_.config_path});
    if (trace_ && is_run_file(*trace_)) throw InputError("--trace: that name belongs to a run's results");
    if (trace_ && holds_other_than_trace(*trace_))
      throw InputError(fmt::format("--trace {}: that would overwrite a file that is not a trace", *trace_));
  }

  // Whole passes, until the time is up or one of them fails.
  Outcome soak(Runner& runner, const Plan& plan) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(soak_s_);
    Outcome outcome;
    do {
      outcome = runner.run(plan, *this);
      recorder_.end_pass(static_cast<int64_t>(world().max(static_cast<double>(resident_bytes()))));
    } while (outcome.status == RunStatus::Ok &&
             world().max(std::chrono::steady_clock::now() < end ? 0 : 1) == 0);
    return outcome;
  }

  void begin(const CaseResult& unmeasured) override {
    begin_step(unmeasured.id, unmeasured);
    recorder_.begin(unmeasured);
  }

  void end(const CaseResult& result, const Timeline& timeline) override { recorder_.end(result, timeline); }

  [[nodiscard]] bool has_findings() const override { return !recorder_.findings().empty(); }
  bool finish(const Outcome& outcome) override { return recorder_.finish(outcome); }

  SweepOptions sweep_;
  std::optional<std::string> soak_;
  std::optional<std::string> trace_;
  bool resume_ = false;
  bool allow_skips_ = false;
  SweepRequest request_;
  double soak_s_ = 0;
  Recorder recorder_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace ringside
