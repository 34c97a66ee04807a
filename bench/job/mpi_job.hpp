// One MPI job from start to end, under the watchdog. It runs stages in turn on one machine and one set of
// backends, keeps other jobs out of each stage's folder, and leaves a report there however the job ends.
#pragma once

#include "bench/formats/folder_lock.hpp"
#include "bench/measure/runner.hpp"
#include "bench/model/outcome.hpp"
#include "bench/results/output.hpp"
#include "bench/runtime/watchdog/watchdog.hpp"

namespace ringside {

inline constexpr double kDefaultTimeoutS = 600;

struct JobOptions {
  std::string name;  // for the report of a stage that is cut short before it has begun its own
  std::vector<std::string> command_line;
  double timeout_s = kDefaultTimeoutS;
  std::string nccl_path;
  // The stage's report stands for the whole job, so a job that exits 0 writes it only once MPI has ended.
  // Without this, each stage's folder is complete when the stage returns.
  bool has_one_stage = false;
};

// Where a stage's report goes.
struct Destination {
  std::filesystem::path folder;  // empty for nowhere
  bool overwrite = false;
  bool resume = false;
  bool fresh = false;  // `folder` is only the stem of a new folder's name, and is not yet locked
};

// Every rank gets the same status and exit code. Only rank 0 is sure to have the rest.
struct StageResult {
  Outcome outcome;
  Findings findings;
  ExitCode exit_code = ExitCode::Ok;  // set by the job
};

class Stage {
 public:
  virtual ~Stage() = default;

  // Collective. Only rank 0's result counts.
  virtual StageResult measure() = 0;

  // Ends the report, on rank 0. The watchdog's thread may also call it, at any time and on any rank. A second
  // call can only make the status worse. Returns false if it has no report in hand.
  virtual bool finish(const Outcome& /*outcome*/) { return false; }

  // On the watchdog's thread, of whichever rank speaks, once the report has been ended.
  virtual void note_stall(const std::filesystem::path& /*folder*/, const Stall& /*stall*/) {}
};

class MpiJob {
 public:
  MpiJob(JobOptions options, Console console);
  ~MpiJob() { shut_down(); }

  // Calls `stages` on every rank, ends MPI, and returns the gravest of the stages' exit codes. An exception
  // on any rank, even before the first stage, ends the job on all and is printed once.
  ExitCode run(const std::function<void()>& stages);

  // In place of `run`, where there is only help or a complaint to print. It starts MPI, since other ranks may
  // be waiting for it, and returns true on one rank.
  bool speaks();

  // Collective; the first stage starts MPI. Findings, wrong data and failed cases do not stop later stages.
  // After a timeout the GPUs may be stuck, so those return as incomplete without running. Throws
  // SharedFailure where the stage's input is bad, or it cannot begin or write its report.
  StageResult run_stage(std::unique_ptr<Stage> stage, const Destination& destination);

  [[nodiscard]] bool has_timed_out() const { return timed_out_; }  // the same on every rank

  // For a record of the job as a whole. Where the watchdog ends the job, it calls this on its own thread, on
  // whichever rank speaks, after it has ended the report of the stage in hand.
  void on_sudden_end(std::function<void(const Outcome&)> record);

  // The rest is for a stage's `measure`.

  World& world() { return world_.value(); }
  Machine& machine() { return machine_.value(); }
  Runner& runner() { return runner_.value(); }
  [[nodiscard]] const JobOptions& options() const { return options_; }
  [[nodiscard]] const Console& console() const { return console_; }

  // Collective. Keeps other jobs out of the folder until the next stage, and returns rank 0's name for it.
  std::filesystem::path take_folder(Destination destination);

  // Collective. Adds the time and the command to `run`, and calls `start` on rank 0, which begins the report.
  // From then on another rank can end that report, should rank 0 be stopped.
  void announce(RunInfo& run, const std::function<void()>& start);

  // Starts the watchdog's clock again.
  void begin_step(const std::string& step, const std::optional<CaseResult>& unmeasured = {});

 private:
  // The stage that is running, or else the last one.
  struct Current {
    std::unique_ptr<Stage> stage;
    Destination destination;
    std::unique_ptr<FolderLock> lock;  // on rank 0
    std::string announced_start;
    std::optional<CaseResult> in_hand;
  };

  void join();
  void conclude(StageResult& result);
  void close_backends();
  void shut_down();
  void record_sudden_end(const Outcome& outcome);
  void end_stage_suddenly(const Outcome& outcome);
  bool end_report_on_disk(const Outcome& outcome);

  JobOptions options_;
  Console console_;
  ExitCode code_ = ExitCode::Ok;
  int rank_ = 0;
  bool joined_ = false;
  bool timed_out_ = false;
  std::optional<World> world_;
  std::optional<Machine> machine_;
  std::optional<Runner> runner_;

  std::mutex mutex_;  // for the next three, which the watchdog's thread reads
  std::function<void(const Outcome&)> record_of_job_;
  Current current_;
  std::string job_name_ = own_job();  // rank 0's, once the ranks have met

  Watchdog watchdog_;  // last, since its thread uses the others
};

std::string utc_now();  // as a report has it

template <class Step>
void on_rank_0(World& world, Step step) {
  world.together([&] {
    if (world.rank() == 0) step();
  });
}

// Collective. Throws SharedFailure where the launcher belongs to another MPI library, or where the ranks
// differ in their version, their arguments or the number of ranks in their process.
void check_launch(World& world, const std::vector<std::string>& command_line);

}  // namespace ringside
