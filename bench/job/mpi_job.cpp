#include "bench/job/mpi_job.hpp"

#include <fmt/chrono.h>

#include <utility>

#include "bench/formats/run_folder.hpp"
#include "bench/model/build.hpp"
#include "bench/runtime/settings.hpp"

namespace ringside {
namespace {

ExitCode code_of(const std::exception& error) {
  const auto* shared = dynamic_cast<const SharedFailure*>(&error);
  const bool is_input = shared != nullptr ? shared->kind == SharedFailure::Kind::Input
                                          : dynamic_cast<const InputError*>(&error) != nullptr;
  return is_input ? ExitCode::BadInput : ExitCode::Failure;
}

}  // namespace

std::string utc_now() { return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))); }

void check_launch(World& world, const std::vector<std::string>& command_line) {
  const auto refusal = [](const std::string& why) { return SharedFailure(SharedFailure::Kind::Input, why); };
  if (const Launcher launcher = find_launcher();
      world.size() == own_place.ranks && launcher.ranks > own_place.ranks) {
    throw refusal(fmt::format(
        "the launcher started {} ranks ({}), but MPI sees one: this is the wrong mpirun. Use the "
        "one that belongs to {}, or give srun the matching --mpi (srun --mpi=list)",
        launcher.ranks / own_place.ranks, launcher.ranks_variable, field_text(host_versions(), "mpi")));
  }
  std::string own(build_version());
  for (size_t i = 1; i < command_line.size(); ++i) own += " " + command_line[i];
  world.together([&] {
    if (const std::string first = world.broadcast(own); first != own)
      throw InputError("its version and arguments are '{}', but rank 0's are '{}'", own, first);
  });
  const int most = world.max(own_place.ranks);
  if (const int fewest = -world.max(-own_place.ranks); fewest != most)
    throw refusal(
        fmt::format("some processes have {} ranks and some {}; give all the same -g and -t", fewest, most));
}

MpiJob::MpiJob(JobOptions options, Console console)
    : options_(std::move(options)),
      console_(console),
      watchdog_(options_.timeout_s, [this](const Outcome& outcome) { record_sudden_end(outcome); }) {}

// The check comes before any other exchange, since another version might not know of those.
void MpiJob::join() {
  if (std::exchange(joined_, true)) return;
  rank_ = world_.emplace().rank();
  watchdog_.begin("start-up");
  own_progress.enter("comparing the ranks");
  check_launch(world(), options_.command_line);
  watchdog_.connect(world());
  watchdog_.begin("start-up");  // the roll call may have waited for a firewall
}

bool MpiJob::speaks() {
  watchdog_.settle(ExitCode::BadInput);
  try {
    join();
  } catch (const SharedFailure&) {  // rank 0 has either this to say, or an error of its own
  }
  return rank_ == 0;
}

ExitCode MpiJob::run(const std::function<void()>& stages) {
  try {
    try {
      stages();
    } catch (const std::exception&) {
      join();
      if (world_) world().together([] { throw; });
      throw;
    }
    join();
    world().agree();
    watchdog_.settle(code_);
    world().together([&] { close_backends(); });
    shut_down();
    if (rank_ == 0 && options_.has_one_stage && code_ == ExitCode::Ok && current_.stage) {
      begin_step("shutdown");
      own_progress.enter("writing the report");
      current_.stage->finish({});
    }
  } catch (const std::exception& error) {
    code_ = graver(code_, code_of(error));
    watchdog_.settle(code_);
    if (const std::lock_guard lock(mutex_); current_.announced_start.empty())
      current_ = {};  // the folder stays as it was
    if (rank_ == 0) say(message_of(error));
    begin_step("shutdown");
    shut_down();
  }
  return code_;
}

StageResult MpiJob::run_stage(std::unique_ptr<Stage> stage, const Destination& destination) {
  if (timed_out_)
    return {{RunStatus::Incomplete, "not run, since an earlier stage timed out"}, {}, ExitCode::Failure};
  begin_step("start-up");
  {
    const std::lock_guard lock(mutex_);
    current_ = {std::move(stage), destination};
  }
  join();
  StageResult result;
  world().together([&] {
    // Only rank 0's folder counts, and the others' environment may name none.
    if (world().broadcast(!destination.folder.empty() && !destination.fresh)) take_folder(destination);
    if (!machine_) {
      machine_.emplace(world(), options_.timeout_s / 2);  // so a kernel can say whom it waited for
      runner_.emplace(machine(), options_.nccl_path);
    }
    result = current_.stage->measure();
    conclude(result);
  });
  return result;
}

// Any exit code but 0 makes the launcher kill rank 0 as soon as a rank has exited, and closing the backends
// may hang. So such a report is never left for later.
void MpiJob::conclude(StageResult& result) {
  Outcome& outcome = result.outcome;
  outcome.status = world().broadcast(outcome.status);
  result.exit_code = world().broadcast(exit_code_for(outcome.status, result.findings));
  timed_out_ = world().broadcast(outcome.status == RunStatus::Timeout || outcome.stall);
  code_ = graver(code_, result.exit_code);
  if (!timed_out_) begin_step("shutdown");  // after a kernel's timeout, the deadline stays
  own_progress.enter("writing the report");
  on_rank_0(world(), [&] {
    if (outcome.status != RunStatus::Ok) say(outcome.reason);
    if (code_ != ExitCode::Ok || !options_.has_one_stage) current_.stage->finish(outcome);
  });
}

void MpiJob::close_backends() {
  own_progress.enter("closing the backends");
  runner_.reset();
  machine_.reset();
}

void MpiJob::shut_down() {
  if (!world_) return;
  close_backends();
  world_.reset();
  watchdog_.leave();
}

// The other ranks learn the job's name first, so that they can write for a rank 0 that stops with the lock.
std::filesystem::path MpiJob::take_folder(Destination destination) {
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
  current_.destination = destination;
  current_.lock = std::move(taken);
  return destination.folder;
}

void MpiJob::announce(RunInfo& run, const std::function<void()>& start) {
  own_progress.enter("writing the report");
  run.started = world().broadcast(utc_now());
  run.command = options_.command_line;
  std::string folder;
  on_rank_0(world(), [&] {
    start();
    folder = std::filesystem::absolute(current_.destination.folder);
  });
  folder = world().broadcast(folder);
  const std::lock_guard lock(mutex_);
  current_.destination.folder = folder;
  current_.announced_start = run.started;
  if (current_.lock) current_.lock->confirm();
}

void MpiJob::begin_step(const std::string& step, const std::optional<CaseResult>& unmeasured) {
  watchdog_.begin(step);
  const std::lock_guard lock(mutex_);
  current_.in_hand = unmeasured;
}

void MpiJob::on_sudden_end(std::function<void(const Outcome&)> record) {
  const std::lock_guard lock(mutex_);
  record_of_job_ = std::move(record);
}

void MpiJob::record_sudden_end(const Outcome& outcome) {
  const std::lock_guard lock(mutex_);
  try {
    end_stage_suddenly(outcome);
  } catch (const std::exception& error) {
    say(error.what());
  }
  if (record_of_job_) record_of_job_(outcome);
}

void MpiJob::end_stage_suddenly(const Outcome& outcome) {
  const std::unique_ptr<FolderLock> given_up =
      std::move(current_.lock);  // the process exits with no destructors
  if (!current_.stage || (!current_.stage->finish(outcome) && !end_report_on_disk(outcome))) return;
  if (given_up) given_up->confirm();
  if (!current_.announced_start.empty() && outcome.stall)
    current_.stage->note_stall(current_.destination.folder, *outcome.stall);
}

// For a rank with no report in hand. On another host the folder may be a different one, or none. Returns
// whether it wrote, and throws InputError where the folder is another job's.
bool MpiJob::end_report_on_disk(const Outcome& outcome) {
  const auto& [folder, overwrite, resume, fresh] = current_.destination;
  const bool announced = !current_.announced_start.empty();
  if (folder.empty() || (announced && !holds_run(folder))) return false;
  const RunFolder files(fresh ? make_fresh_folder(folder) : folder, announced || resume || overwrite,
                        job_name_);
  if (announced || (resume && holds_run(files.path()))) {
    Report report = read_run(files.path());
    if (announced ? report.run.started != current_.announced_start : report.status != RunStatus::Incomplete)
      return false;
    end_report(report, outcome, current_.in_hand);
    files.replace_journal(report.cases);
    files.finish(report);
  } else {
    Report report{.run = {.name = options_.name, .started = utc_now(), .ranks = watchdog_.ranks()}};
    report.run.command = options_.command_line;
    end_report(report, outcome);
    files.start(report.run);
    files.finish(report);
  }
  return true;
}

}  // namespace ringside
