// The base of the commands that run under MPI: their shared options, MPI's start and end, the watchdog, and
// the report that is left however the job ends.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>

#include "bench/cli/command.hpp"
#include "bench/cli/together.hpp"
#include "bench/formats/folder_lock.hpp"
#include "bench/model/outcome.hpp"

namespace ringside {

class MpiCommand : public Command {
 public:
  MpiCommand();
  ~MpiCommand() override;

  void prepare(const std::vector<std::string>& command_line) override { command_line_ = command_line; }

  // Where the arguments ended in help or an error, this starts MPI: the other ranks may be waiting for it.
  [[nodiscard]] bool speaks() const override;

  ExitCode run() override;

 protected:
  // Where the report goes if the job ends before `announce`. The folder is locked before `measure`.
  struct Destination {
    std::filesystem::path folder;  // empty for nowhere
    bool overwrite = false;
    bool resume = false;
    bool fresh = false;  // `folder` is only the stem of a new folder's name, and is not yet locked
  };

  // Before MPI starts, on every rank. An InputError is printed once.
  virtual Destination read_arguments() = 0;

  // Collective. It ends with `begin_shutdown`.
  virtual void measure() = 0;

  // These two are for rank 0, at shutdown. The watchdog's thread may also call `finish`, at any time and
  // on any rank; it returns false if it has no report in hand.
  [[nodiscard]] virtual bool has_findings() const { return false; }
  virtual bool finish(const Outcome& /*outcome*/) { return false; }

  // On the watchdog's thread, of whichever rank speaks, once the report has been ended.
  virtual void note_stall(const std::filesystem::path& /*folder*/, const Stall& /*stall*/) {}

  // --out, --overwrite and --timeout, and then `own`.
  std::vector<Option> shared_options(Option out, std::string_view timed_step, std::vector<Option> own);
  Option nccl_option();

  // Collective. Keeps other jobs out of the folder until this one ends, and returns rank 0's name for it.
  std::filesystem::path take_folder(Destination destination);

  // Collective. Adds the time and the command to `run`, and calls `start` on rank 0, which begins the report
  // and returns its folder. From then on another rank can end that report, should rank 0 be stopped.
  void announce(RunInfo& run, const std::function<std::filesystem::path()>& start);

  // Starts the watchdog's clock again.
  void begin_step(const std::string& step, const std::optional<CaseResult>& unmeasured = {});

  // Collective, though only rank 0's outcome counts. Settles the exit code, and writes the report unless that
  // is 0. `measure` calls it while its backends are still open, since closing them may hang.
  void begin_shutdown(const Outcome& outcome);

  World& world();
  [[nodiscard]] std::string nccl() const { return nccl_path(nccl_); }
  [[nodiscard]] double kernel_patience_s() const { return timeout_s_ / 2; }  // it can say whom it waited for

  std::optional<std::string> out_;
  bool overwrite_ = false;

 private:
  class MpiJob;

  void record_sudden_end(const Outcome& outcome);
  bool end_report_on_disk(const Outcome& outcome);

  std::optional<std::string> timeout_;
  std::optional<std::string> nccl_;
  std::vector<std::string> command_line_;
  double timeout_s_ = kDefaultTimeoutS;
  ExitCode code_ = ExitCode::Ok;

  std::mutex mutex_;  // for the next five, which the watchdog's thread reads
  Destination destination_;
  std::string job_name_ = own_job();  // rank 0's, once the ranks have met
  std::unique_ptr<FolderLock> lock_;  // on rank 0
  std::string announced_start_;
  std::optional<CaseResult> in_hand_;

  std::unique_ptr<MpiJob> job_;
};

}  // namespace ringside
