#include <fmt/core.h>

#include <iostream>
#include <sstream>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/cli/commands.hpp"
#include "bench/cli/diagnose.hpp"
#include "bench/cli/links_options.hpp"
#include "bench/cli/links_recorder.hpp"
#include "bench/cli/together.hpp"
#include "bench/formats/cluster/diagnosis_output.hpp"
#include "bench/measure/links/link_probe.hpp"
#include "bench/model/launches.hpp"
#include "bench/model/text.hpp"
#include "bench/runtime/progress.hpp"
#include "bench/runtime/watchdog.hpp"

namespace ringside {
namespace {

constexpr int kRecheckPasses = 2;

class LinksCommand : public Command {
 public:
  [[nodiscard]] std::string name() const override { return "links"; }
  [[nodiscard]] std::string summary() const override {
    return "Measure every pair of hosts or ranks, under mpirun or srun";
  }

  std::vector<Option> options() override {
    return what_.options({
        {"--out", "DIR", "the folder for the results", &out_, true},
        {"--overwrite", "", "replace results that are already in the folder", &overwrite_},
        {"--threshold", "SHARE", kThresholdHelp, &threshold_},
        {"--timeout", "SECONDS",
         fmt::format("end the run when one round takes longer [{}]", kDefaultTimeoutS), &timeout_},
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
    slow_share_ = parse_slow_share(threshold_);
    watchdog_.emplace(timeout_s, [this, timeout_s](const std::string& step) { time_out(step, timeout_s); });
    ExitCode code = ExitCode::Ok;
    as_input(world(), [&] { code = finish(measure(timeout_s)); });
    return static_cast<ExitCode>(world().max(static_cast<double>(code)));
  }

 private:
  World& world() { return world_.value(); }

  Outcome measure(double timeout_s) {
    Machine machine(world(), timeout_s / 2);
    Runner runner(machine, {nccl_path(nccl_)});
    base_ = what_.base_case(runner);
    RunInfo run = runner.prepare({.name = "links"});
    topology_ = runner.topology();
    const bool by_host = what_.by_host(base_, run.hosts.size());
    const LinkMap& map = map_.emplace(machine, by_host, base_.backend == BackendKind::Peer);
    const char* ends = by_host ? "hosts" : "ranks";
    if (map.rounds() == 0)
      throw InputError(fmt::format("there are no two {} to pair; start more under mpirun or srun", ends));
    const std::vector<int> rounds = sample_rounds(map.rounds(), what_.most_rounds());
    on_rank_0(world(), [&] {
      run.started = utc_now();
      run.command = command_line_;
      recorder_.emplace(RunFolder(out_.value_or(""), overwrite_), run, map.endpoints());
      std::cout << fmt::format("# {} of {} rounds among {} {}: {}, {} memory, {}\n", rounds.size(),
                               map.rounds(), map.endpoints().size(), ends, name_of(base_.backend),
                               name_of(base_.memory), format_size(base_.size_bytes));
      if (run.shared_gpu) std::cout << "# shared GPU: these figures say nothing about NVLink or a network\n";
      for (const std::string& note : runner.notes()) std::cout << "# " << note << '\n';
    });
    LinkProbe probe(runner, world(), map, base_);
    try {
      world().together([&] {
        for (const int round : rounds) measure_round(probe, map.round(round));
        for (int pass = 0; pass < kRecheckPasses; ++pass) {
          for (const auto& pair : suspect_pairs()) measure_round(probe, {pair});
        }
      });
    } catch (const SharedFailure& failure) {
      if (probe.outcome().status == RunStatus::WrongData) return probe.outcome();
      return {failure.kind == SharedFailure::Kind::Timeout ? RunStatus::Timeout : RunStatus::Error,
              failure.what()};
    }
    return probe.outcome();
  }

  Pairs suspect_pairs() {
    watchdog_->begin("choosing the pairs to measure again");
    std::string text;
    if (recorder_) {
      for (const auto& [a, b] : pairs_to_recheck(recorder_->results(), slow_share_))
        text += fmt::format("{} {} ", a, b);
    }
    std::istringstream numbers(world().broadcast(text));
    Pairs pairs;
    for (int a = 0, b = 0; numbers >> a >> b;) pairs.emplace_back(a, b);
    return pairs;
  }

  void measure_round(LinkProbe& probe, const Pairs& pairs) {
    const LinkMap& map = map_.value();
    std::string step = fmt::format("round {}", ++round_);
    if (pairs.size() == 1)
      step += fmt::format(" ({} and {} alone)", map.endpoints()[pairs[0].first].label(),
                          map.endpoints()[pairs[0].second].label());
    watchdog_->begin(step);
    note_own_pair(pairs);
    std::vector<LinkRow> rows = probe.measure(pairs);
    note_own_pair({});
    on_rank_0(world(), [&] {
      float lowest_gb_s = rows[0].result.bandwidth_gb_s;
      float highest_us = 0;
      for (LinkRow& row : rows) {
        row.round = round_;
        row.path = map.path(row.result.from, row.result.to, topology_, base_.memory);
        lowest_gb_s = std::min(lowest_gb_s, row.result.bandwidth_gb_s);
        highest_us = std::max(highest_us, row.result.latency_us);
      }
      recorder_->add(rows);
      const std::string figures = fmt::format("at worst {:.4g} GB/s and {:.4g} us", lowest_gb_s, highest_us);
      std::cout << step << ": " << (rows[0].result.failed ? rows[0].reason : figures) << std::endl;
    });
  }

  // Keeps ready what this rank will say if it gets stuck. Only rank 0 knows the paths within hosts.
  void note_own_pair(const Pairs& pairs) {
    const LinkMap& map = map_.value();
    const std::lock_guard lock(mutex_);
    own_pair_.clear();
    for (const auto& [a, b] : pairs) {
      if (map.rank_of(a) != world().rank() && map.rank_of(b) != world().rank()) continue;
      const std::vector<Endpoint>& ends = map.endpoints();
      own_pair_ = fmt::format("{} and {}", ends[a].label(), ends[b].label());
      const PairResult stuck{.from = a, .to = b, .failed = true, .alone = pairs.size() == 1};
      own_row_ = link_to_csv(
          {stuck, ends[a].host == ends[b].host ? "unknown" : "NET", round_, CaseStatus::Timeout, "stuck"},
          ends);
    }
  }

  // A launcher ends the job when the first rank exits, so rank 0 waits for the stuck ones, and the rest for
  // it.
  void time_out(const std::string& step, double timeout_s) {
    using std::chrono_literals::operator""s;
    const std::string reason = timeout_reason(step, timeout_s);
    try {
      if (const std::lock_guard lock(mutex_); !own_pair_.empty() && own_progress.meetings() % 2 == 0) {
        std::cerr << fmt::format("ringside: rank {} is stuck in the pair of {}\n", world().rank(), own_pair_);
        leave_word_of_stuck_pair(out_.value_or(""), world().rank(), own_row_);
      }
      std::this_thread::sleep_for(speaks() ? 1s : 4s);
      std::cerr << "ringside: " + reason + '\n';
      if (recorder_) recorder_->finish(RunStatus::Timeout, reason);
    } catch (const std::exception& error) {
      std::cerr << "ringside: " << error.what() << '\n';
    }
  }

  ExitCode finish(const Outcome& outcome) {
    watchdog_->begin("shutdown");
    if (!recorder_) return ExitCode::Ok;
    const Report report = recorder_->finish(outcome.status, outcome.reason);
    Diagnosis diagnosis = diagnose_pairs(recorder_->results(), slow_share_);
    note_status(diagnosis, report);
    std::cout << diagnosis_to_text(diagnosis)
              << fmt::format("# {} rounds in {:.1f} s; results are in {}\n", round_, report.run.wall_s,
                             out_.value_or(""))
              << std::flush;
    if (outcome.status != RunStatus::Ok) std::cerr << "ringside: " << outcome.reason << '\n';
    return exit_code_for(outcome.status);
  }

  LinksOptions what_;
  std::optional<std::string> out_;
  std::optional<std::string> threshold_;
  std::optional<std::string> timeout_;
  std::optional<std::string> nccl_;
  bool overwrite_ = false;
  std::vector<std::string> command_line_;
  double slow_share_ = 0;
  Case base_;
  Topology topology_;
  std::optional<LinkMap> map_;
  int round_ = 0;
  std::mutex mutex_;  // for the next two
  std::string own_pair_;
  std::string own_row_;
  std::optional<LinksRecorder> recorder_;
  std::optional<Watchdog> watchdog_;
  std::optional<World> world_;  // last, so that the watchdog outlasts MPI's shutdown
};

}  // namespace

std::unique_ptr<Command> make_links_command() { return std::make_unique<LinksCommand>(); }

}  // namespace ringside
