#include "bench/cli/mpi_command.hpp"

#include <fmt/core.h>

#include "bench/cli/soak_log.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/model/launches.hpp"
#include "bench/runtime/watchdog/watchdog.hpp"

namespace ringside {

// MPI from start to end, under the watchdog.
class MpiCommand::MpiJob {
 public:
  ~MpiJob() { shut_down(); }

  void watch(double timeout_s, Watchdog::Record record) { watchdog_.emplace(timeout_s, std::move(record)); }
  [[nodiscard]] bool is_watched() const { return watchdog_.has_value(); }
  [[nodiscard]] int rank() const { return rank_; }
  Watchdog& watchdog() { return watchdog_.value(); }
  World& world() { return world_.value(); }

  // The check comes before any other exchange, since another version might not know of those.
  void join(const std::vector<std::string>& command_line) {
    rank_ = world_.emplace().rank();
    watchdog().begin("start-up");
    own_progress.enter("comparing the ranks");
    check_launch(world(), command_line);
    watchdog().connect(world());
    watchdog().begin("start-up");  // the roll call may have waited for a firewall
  }

  void shut_down() {
    if (!world_ || !watchdog_) return;
    world_.reset();
    watchdog_->leave();
  }

  void stop_watching() { watchdog_.reset(); }

 private:
  std::optional<Watchdog> watchdog_;
  std::optional<World> world_;
  int rank_ = 0;
};

MpiCommand::MpiCommand() : job_(std::make_unique<MpiJob>()) {}
MpiCommand::~MpiCommand() = default;

World& MpiCommand::world() { return job_->world(); }

bool MpiCommand::speaks() const {
  if (job_->is_watched()) return job_->rank() == 0;
  job_->watch(kDefaultTimeoutS, [](const Outcome&) {});
  job_->watchdog().settle(ExitCode::BadInput);
  try {
    job_->join(command_line_);
  } catch (const InputError&) {  // rank 0 has either this to say, or an error of its own
  }
  return job_->rank() == 0;
}

std::vector<Option> MpiCommand::shared_options(Option out, std::string_view timed_step,
                                               std::vector<Option> own) {
  out.target = &out_;
  own.insert(own.begin(), {std::move(out),
                           {"--overwrite", "", "replace results that are already in the folder", &overwrite_},
                           {"--timeout", "SECONDS",
                            fmt::format("end the job when start-up, {} or shutdown takes longer [{}]",
                                        timed_step, kDefaultTimeoutS),
                            &timeout_}});
  return own;
}

Option MpiCommand::nccl_option() {
  return {"--nccl", "PATH", "the NCCL library to load [$RINGSIDE_NCCL, or libnccl.so.2]", &nccl_};
}

ExitCode MpiCommand::run() {
  timeout_s_ = parse_timeout_s(timeout_);
  job_->watch(timeout_s_, [this](const Outcome& outcome) { record_sudden_end(outcome); });
  std::exception_ptr early_failure;
  try {
    const Destination destination = read_arguments();
    const std::lock_guard lock(mutex_);
    destination_ = destination;
  } catch (const std::exception&) {
    early_failure = std::current_exception();
  }
  try {
    job_->join(command_line_);
    as_input(world(), [&] {
      if (early_failure) std::rethrow_exception(early_failure);
      world().agree();
      // Only rank 0's counts, and the others' environment may name none.
      const bool named = job_->rank() == 0 && !destination_.folder.empty() && !destination_.fresh;
      if (world().max(named ? 1 : 0) > 0) take_folder(destination_);
      measure();
    });
    job_->shut_down();
    if (job_->rank() == 0 && code_ == ExitCode::Ok) {
      begin_step("shutdown");
      own_progress.enter("writing the report");
      finish({});
    }
  } catch (const std::exception& error) {
    code_ = graver(
        code_, dynamic_cast<const InputError*>(&error) != nullptr ? ExitCode::BadInput : ExitCode::Failure);
    job_->watchdog().settle(code_);
    if (const std::lock_guard lock(mutex_); announced_start_.empty()) {
      destination_ = {};  // it stays as it was
      lock_.reset();
    }
    if (job_->rank() == 0) say(error.what());
    begin_step("shutdown");
    job_->shut_down();
  }
  job_->stop_watching();  // it calls members of the derived class, which go first
  lock_.reset();
  return code_;
}

// A report of a job that exits 0 is written only once it has shut down. Any other code makes the launcher
// kill rank 0 as soon as a rank has exited, so such a report is written first.
void MpiCommand::begin_shutdown(const Outcome& outcome) {
  const bool leads = job_->rank() == 0;
  const ExitCode own =
      outcome.status == RunStatus::Ok && has_findings() ? ExitCode::Finding : exit_code_for(outcome.status);
  code_ = static_cast<ExitCode>(world().max(leads ? static_cast<double>(own) : 0));
  if (code_ != ExitCode::Timeout) begin_step("shutdown");  // after a kernel's timeout, the deadline stays
  own_progress.enter("writing the report");
  on_rank_0(world(), [&] {
    if (outcome.status != RunStatus::Ok) say(outcome.reason);
    if (code_ != ExitCode::Ok) finish(outcome);
  });
  job_->watchdog().settle(code_);
  own_progress.enter("closing the backends");
}

// The other ranks learn the job's name first, so that they can write for a rank 0 that stops with the lock.
std::filesystem::path MpiCommand::take_folder(Destination destination) {
  const std::string job_name = world().broadcast(own_job());
  {
    const std::lock_guard lock(mutex_);
    job_name_ = job_name;
  }
  std::unique_ptr<FolderLock> taken;
  on_rank_0(world(), [&] {
    if (destination.fresh) destination.folder = make_fresh_folder(destination.folder);
    taken = std::make_unique<FolderLock>(
        destination.folder, destination.overwrite || destination.resume || holds_run(destination.folder));
  });
  destination.folder = world().broadcast(destination.folder.string());
  destination.fresh = false;
  const std::lock_guard lock(mutex_);
  destination_ = destination;
  lock_ = std::move(taken);
  return destination.folder;
}

void MpiCommand::announce(RunInfo& run, const std::function<std::filesystem::path()>& start) {
  own_progress.enter("writing the report");
  run.started = world().broadcast(utc_now());
  run.command = command_line_;
  std::string folder;
  on_rank_0(world(), [&] { folder = std::filesystem::absolute(start()); });
  folder = world().broadcast(folder);
  const std::lock_guard lock(mutex_);
  destination_.folder = folder;
  announced_start_ = run.started;
  if (lock_) lock_->confirm();
}

void MpiCommand::begin_step(const std::string& step, const std::optional<CaseResult>& unmeasured) {
  job_->watchdog().begin(step);
  const std::lock_guard lock(mutex_);
  in_hand_ = unmeasured;
}

void MpiCommand::record_sudden_end(const Outcome& outcome) {
  const std::lock_guard lock(mutex_);
  const std::unique_ptr<FolderLock> given_up = std::move(lock_);  // the process exits with no destructors
  if (!finish(outcome) && !end_report_on_disk(outcome)) return;
  if (given_up) given_up->confirm();
  if (!announced_start_.empty() && outcome.stall) note_stall(destination_.folder, *outcome.stall);
}

// For a rank with no report in hand. On another host the folder may be a different one, or none. Returns
// whether it wrote, and throws InputError where the folder is another job's.
bool MpiCommand::end_report_on_disk(const Outcome& outcome) {
  const bool announced = !announced_start_.empty();
  if (destination_.folder.empty() || (announced && !holds_run(destination_.folder))) return false;
  const RunFolder files(destination_.fresh ? make_fresh_folder(destination_.folder) : destination_.folder,
                        announced || destination_.resume || destination_.overwrite, job_name_);
  if (announced || (destination_.resume && holds_run(files.path()))) {
    Report report = read_run(files.path());
    if (announced ? report.run.started != announced_start_ : report.status != RunStatus::Incomplete)
      return false;
    cut_repeat_short(report, outcome, in_hand_);
    end_report(report, outcome, in_hand_);
    files.replace_journal(report.cases);
    files.finish(report);
  } else {
    Report report{.run = {.name = name(), .started = utc_now(), .ranks = job_->watchdog().ranks()}};
    report.run.command = command_line_;
    end_report(report, outcome);
    files.start(report.run);
    files.finish(report);
  }
  return true;
}

}  // namespace ringside
