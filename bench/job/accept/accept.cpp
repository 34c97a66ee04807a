#include "bench/job/accept/accept.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "bench/analysis/expected/parts.hpp"
#include "bench/formats/cluster/diagnosis_output.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/job/accept/sweeps.hpp"
#include "bench/results/accept_folder.hpp"
#include "bench/results/diagnosis.hpp"
#include "bench/runtime/error_counters.hpp"
#include "bench/runtime/topology/probe.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

using Clock = std::chrono::steady_clock;

// A stage that has no folder of its own.
class Step : public Stage {
 public:
  explicit Step(std::function<StageResult()> work) : work_(std::move(work)) {}
  StageResult measure() override { return work_(); }

 private:
  std::function<StageResult()> work_;
};

// Every rank makes every call. The record is whole only on rank 0.
class Acceptor {
 public:
  Acceptor(MpiJob& job, const AcceptOptions& options)
      : job_(job),
        options_(options),
        folder_(std::make_shared<AcceptFolder>(options.folder, options.overwrite)) {}

  void run() {
    const RunInfo unopened{.name = "accept", .started = utc_now(), .command = job_.options().command_line};
    job_.on_sudden_end(
        [folder = folder_, unopened](const Outcome& outcome) { folder->end_suddenly(outcome, unopened); });
    step([&] { return open(); });
    stage(AcceptStage::Survey, [&] { add(run_survey(job_, {.folder = options_.folder})); });
    stage(AcceptStage::Gpus, [&] { measure_parts(AcceptStage::Gpus, &AcceptSweeps::gpus); });
    stage(AcceptStage::Hosts, [&] { measure_parts(AcceptStage::Hosts, &AcceptSweeps::hosts); });
    stage(AcceptStage::Links, [&] {
      add(run_links(job_, pair_options(AcceptStage::Links)));
      record_progress(AcceptStage::Links);
      // It comes after the pairs, since it would hang on a dead link and name none.
      step([&] { return time_communicator(); });
    });
    stage(AcceptStage::Load, [&] { add(run_links(job_, pair_options(AcceptStage::Load))); });
    stage(AcceptStage::Job, [&] {
      sweep(AcceptStage::Job, sweeps_.job(job_.world().broadcast(pair_gb_s()), most_ranks_on_a_host()));
    });
    conclude();
  }

 private:
  StageRecord& record_of(AcceptStage stage) { return record_.stages[static_cast<size_t>(stage)]; }
  [[nodiscard]] std::string folder_of(AcceptStage stage) const {
    return stage_folder(options_.folder, stage);
  }

  [[nodiscard]] int most_ranks_on_a_host() const {
    return std::ranges::max(job_.machine().seats(), {}, &Seat::local_rank).local_rank + 1;
  }

  void add(const StageResult& result) { outcome_.worsen(result.outcome); }

  void step(std::function<StageResult()> work) {
    if (!job_.has_timed_out()) add(job_.run_stage(std::make_unique<Step>(std::move(work)), {}));
  }

  // A stage that fails does not stop the later ones, which may show why.
  void stage(AcceptStage stage, const std::function<void()>& work) {
    StageRecord& record = record_of(stage);
    if (job_.has_timed_out()) return;
    if (job_.world().rank() == 0) {
      job_.console().out << fmt::format("== {}{}{}\n", name_of(stage),
                                        record.not_run.empty() ? "" : ": not run, since ", record.not_run)
                         << std::flush;
    }
    if (!record.not_run.empty()) return;
    try {
      work();
      record.finished = !job_.has_timed_out();
    } catch (const SharedFailure& failure) {
      const std::string reason = fmt::format("the stage {} failed: {}", name_of(stage), failure.what());
      step([&] { return StageResult{{RunStatus::Error, reason}}; });
    }
    record_progress(stage);
  }

  void record_progress(AcceptStage stage) {
    if (job_.has_timed_out()) return;
    job_.begin_step(fmt::format("judging the stage {}", name_of(stage)));
    job_.world().together([&] { record_.errors = errors_.value().gather(); });
    write(RunStatus::Incomplete, "the run has not finished");
  }

  void write(RunStatus status, const std::string& reason) {
    record_.status = status;
    record_.reason = reason;
    record_.run.stall = outcome_.stall;
    record_.run.wall_s = std::chrono::duration<double>(Clock::now() - started_).count();
    on_rank_0(job_.world(), [&] { diagnosis_ = folder_->write(record_); });
  }

  // Bad input is refused here, before anything is written.
  StageResult open() {
    World& world = job_.world();
    Runner& runner = job_.runner();
    on_rank_0(world, [&] { record_.spec = read_criteria(options_.criteria).spec; });
    // Launchers deal out CPUs with no regard for the GPUs, which would make sound ones look slow.
    if (const Gpu* gpu = job_.machine().gpu()) move_near_gpu(gpu->facts().pci_bus_id.data());
    runner.begin_stage({});
    choose_stages(world.broadcast(record_.spec.hosts == 1));
    const Case pair = plan_links(runner, pair_options(AcceptStage::Links));
    if (options_.pairs.between_hosts == true &&
        (!job_.machine().spans_hosts() || pair.backend == BackendKind::Peer))
      throw InputError("--between hosts needs several hosts, and a backend that joins them");
    record_.quick = options_.quick;
    record_.threshold = options_.criteria.threshold;
    record_.run = runner.prepare({.name = "accept"});
    record_.run.started = world.broadcast(utc_now());
    record_.run.command = job_.options().command_line;
    errors_.emplace(job_.machine());
    on_rank_0(world, [&] { folder_->take(); });
    write(RunStatus::Incomplete, "the run has not finished");
    folder_->announce(world.broadcast(std::filesystem::absolute(options_.folder).string()),
                      record_.run.started);
    return {};
  }

  // Why the GPUs cannot be measured, or an empty string.
  [[nodiscard]] std::string gpu_obstacle() const {
    const Machine& machine = job_.machine();
    if (!machine.has_gpu_hardware()) return "there is no GPU";
    const auto memory = options_.pairs.axes.find("memory");
    if (memory != options_.pairs.axes.end() && canonical_name(memory->second) == "host")
      return "--memory host was given";
    return machine.gpu_problem();
  }

  void choose_stages(bool bought_one_host) {
    const Machine& machine = job_.machine();
    const auto skip = [&](AcceptStage stage, const std::string& why, bool needed) {
      if (record_of(stage).not_run.empty())
        record_of(stage) = {.stage = stage, .not_run = why, .needed = needed};
    };
    record_.has_gpus = machine.has_gpu_hardware();
    record_.ranks_without_gpu = machine.ranks_without_gpu();
    const std::string no_gpus = gpu_obstacle();
    std::string no_nccl = no_gpus.empty() ? job_.runner().backends().absence(BackendKind::Nccl) : "";
    if (!no_nccl.empty()) no_nccl.insert(0, "nccl is not there: ");

    if (!no_gpus.empty()) {
      skip(AcceptStage::Gpus, no_gpus, record_.has_gpus);
      skip(AcceptStage::Hosts, no_gpus, record_.has_gpus);
    }
    if (most_ranks_on_a_host() == 1) skip(AcceptStage::Hosts, "no host has two ranks", false);
    if (!no_nccl.empty()) skip(AcceptStage::Hosts, no_nccl, true);
    if (!machine.spans_hosts()) {
      if (job_.world().size() == 1) skip(AcceptStage::Links, "the job has one rank", !bought_one_host);
      for (const AcceptStage stage : {AcceptStage::Load, AcceptStage::Job})
        skip(stage,
             bought_one_host ? "the cluster has one host"
                             : "the job has one host; a spec can say that there are no more",
             !bought_one_host);
    }
    constexpr int64_t kHostMemoryBytes = int64_t{4} << 30;
    const bool on_nccl = no_gpus.empty() && no_nccl.empty();
    const int64_t own_bytes =
        no_gpus.empty() ? machine.gpu()->facts().memory_bytes / machine.ranks_per_gpu() : kHostMemoryBytes;
    sweeps_ = {.quick = options_.quick, .on_nccl = on_nccl, .memory_bytes = -job_.world().max(-own_bytes)};
  }

  [[nodiscard]] CriteriaRequest criteria() const {
    return {.threshold = options_.criteria.threshold, .spec = record_.spec};
  }

  [[nodiscard]] LinksOptions pair_options(AcceptStage stage) const {
    LinksOptions links = options_.pairs;
    links.folder = folder_of(stage);
    links.criteria = criteria();
    links.fits_size = true;
    links.judges = links.prints_diagnosis = false;
    links.all_at_once = stage == AcceptStage::Load;
    links.schedule = links.all_at_once ? Schedule::Bisections
                     : options_.quick  ? Schedule::Sparse
                                       : Schedule::AllPairs;
    links.axes.insert(
        {{"warmup", "1"}, {"batch", "4"}, {"iterations", options_.quick ? "3" : "5"}, {"timer", "events"}});
    if (!sweeps_.on_nccl && !links.axes.contains("backend"))
      links.axes.insert({{"memory", "host"}, {"backend", "mpi"}});
    return links;
  }

  // On rank 0: the typical pair's rate in the stage `links`, or 0.
  [[nodiscard]] double pair_gb_s() const {
    const auto figure = std::ranges::find_if(diagnosis_.figures, [](const Figure& each) {
      return each.stage == name_of(AcceptStage::Links) && each.unit == "GB/s";
    });
    return figure == diagnosis_.figures.end() ? 0 : figure->measured;
  }

  void sweep(AcceptStage stage, SweepRequest request) {
    add(run_sweep(job_, {.request = std::move(request),
                         .folder = folder_of(stage),
                         .allow_skips = true,
                         .criteria = criteria()}));
  }

  // All the GPUs or hosts at once, and then the slow ones while the others rest.
  void measure_parts(AcceptStage stage, SweepRequest (AcceptSweeps::*request)(bool resting) const) {
    sweep(stage, (sweeps_.*request)(false));
    step([&] {
      World& world = job_.world();
      Runner& runner = job_.runner();
      runner.begin_stage({.allow_skips = true});
      const Plan working = runner.plan((sweeps_.*request)(false));
      const Plan resting = runner.plan((sweeps_.*request)(true));
      std::vector<std::vector<int>> turns;
      on_rank_0(world, [&] { turns = turns_for(stage); });
      turns.resize(world.broadcast(turns.size()));
      StageResult result;
      for (size_t i = 0; i < turns.size() && result.outcome.status == RunStatus::Ok; ++i) {
        const std::vector<int> turn = world.broadcast(turns[i]);
        const bool works =
            std::ranges::count(turn, stage == AcceptStage::Hosts ? world.host_leader() : world.rank()) > 0;
        const std::string name =
            fmt::format("{} alone, from rank {}",
                        counted(turn.size(), stage == AcceptStage::Hosts ? "host" : "GPU"), turn.front());
        job_.begin_step(name);
        if (world.rank() == 0) job_.console().out << "# " << name << std::endl;
        CaseCollector collector;
        result.outcome = runner.run(works ? working : resting, collector);
        for (size_t place = 0; place < collector.results.size(); ++place) {
          for (const AloneFigure& part : rates_of_parts(collector.results[place])) {
            if (std::ranges::count(turn, part.rank) > 0)
              record_.alone.push_back({working.cases[place].id, part.rank, part.rate});
          }
        }
      }
      return result;
    });
  }

  [[nodiscard]] std::vector<std::vector<int>> turns_for(AcceptStage stage) const {
    Report report = read_run(folder_of(stage));
    for (CaseResult& result : report.cases) load_rank_lists(result);
    const Criteria judged_by = read_criteria(criteria());
    return parts_to_recheck(report, facts_of(report.run, judged_by), judged_by.threshold);
  }

  StageResult time_communicator() {
    World& world = job_.world();
    Runner& runner = job_.runner();
    const Machine& machine = job_.machine();
    runner.begin_stage({});
    const Plan plan = runner.plan(sweeps_.first_call());
    job_.begin_step("making the job's communicator");
    runner.backends().activate(plan.cases.front().spec.backend).disconnect();
    const auto free_bytes = [&] {
      return sweeps_.on_nccl ? machine.gpu()->free_bytes() / machine.ranks_per_gpu() : 0;
    };
    world.align();
    const CommunicatorCost before{0, free_bytes(), resident_bytes()};
    world.align();
    const Clock::time_point start = Clock::now();
    CaseCollector collector;
    const Outcome outcome = runner.run(plan, collector);
    const CommunicatorCost cost{world.max(std::chrono::duration<double>(Clock::now() - start).count()),
                                world.max(before.gpu_bytes - free_bytes()),
                                world.max(resident_bytes() - before.host_bytes)};
    if (outcome.status == RunStatus::Ok) record_.communicator = cost;
    return {outcome};
  }

  void conclude() {
    if (!job_.has_timed_out()) job_.begin_step("judging");
    write(outcome_.status, outcome_.reason);
    if (job_.world().rank() == 0) {
      job_.console().out << "== verdict\n"
                         << diagnosis_to_text(diagnosis_)
                         << fmt::format("# {:.0f} s; the page to sign is {}/report.html\n",
                                        record_.run.wall_s, options_.folder)
                         << std::flush;
    }
    step([&] { return StageResult{.findings = findings_of(diagnosis_)}; });
  }

  MpiJob& job_;
  const AcceptOptions& options_;
  std::shared_ptr<AcceptFolder> folder_;  // the watchdog has it too, until the job has ended
  Clock::time_point started_ = Clock::now();
  AcceptSweeps sweeps_;
  std::optional<ErrorWatch> errors_;
  Acceptance record_;
  Diagnosis diagnosis_;  // of the stages so far
  Outcome outcome_;
};

}  // namespace

void run_accept(MpiJob& job, const AcceptOptions& options) { Acceptor(job, options).run(); }

}  // namespace ringside
