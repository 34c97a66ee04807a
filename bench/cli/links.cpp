#include <fmt/core.h>

#include <atomic>
#include <iostream>
#include <set>
#include <sstream>

#include "bench/analysis/cluster/diagnose_links.hpp"
#include "bench/cli/commands.hpp"
#include "bench/cli/diagnose.hpp"
#include "bench/cli/links_options.hpp"
#include "bench/cli/links_recorder.hpp"
#include "bench/cli/mpi_command.hpp"
#include "bench/formats/cluster/diagnosis_output.hpp"
#include "bench/formats/files.hpp"
#include "bench/measure/links/link_probe.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

constexpr int kRecheckPasses = 2;

class LinksCommand : public MpiCommand {
 public:
  [[nodiscard]] std::string name() const override { return "links"; }
  [[nodiscard]] std::string summary() const override {
    return "Measure every pair of hosts on every rail, under mpirun or srun";
  }

  std::vector<Option> options() override {
    return what_.options(shared_options(
        {.names = "--out", .value_name = "DIR", .help = "the folder for the results", .required = true},
        "a round", {{"--threshold", "SHARE", kThresholdHelp, &threshold_}, nccl_option()}));
  }

 private:
  Destination read_arguments() override {
    slow_share_ = parse_slow_share(threshold_);
    return {out_.value_or(""), overwrite_};
  }

  void measure() override {
    Machine machine(world(), kernel_patience_s());
    Runner runner(machine, {nccl()});
    base_ = what_.base_case(runner);
    RunInfo run = runner.prepare({.name = "links"});
    const Pairing pairing = what_.pairing(base_, run.hosts.size());
    const LinkMap& map = map_.emplace(run, pairing, base_.memory);
    const bool by_rail = pairing == Pairing::Rails;
    if (map.rounds() == 0) {
      throw InputError(fmt::format("there are no two {} to pair; start more under mpirun or srun",
                                   by_rail ? "hosts" : "ranks"));
    }
    const std::string ends = by_rail ? fmt::format("{} hosts, on {} rail{}", run.hosts.size(), map.pools(),
                                                   map.pools() == 1 ? "" : "s")
                                     : fmt::format("{} ranks", run.ranks);
    const std::vector<int> rounds = sample_rounds(map.rounds(), what_.most_rounds());
    announce(run, [&] {
      recorder_.start(RunFolder(out_.value_or(""), overwrite_), run, map.endpoints());
      std::cout << fmt::format("# {} of {} rounds among {}: {}, {} memory, {}\n", rounds.size(), map.rounds(),
                               ends, name_of(base_.backend), name_of(base_.memory),
                               format_size(base_.size_bytes));
      if (run.shared_gpu) std::cout << "# shared GPU: these figures say nothing about NVLink or a network\n";
      for (const std::string& note : runner.notes()) std::cout << "# " << note << '\n';
      return out_.value_or("");
    });
    LinkProbe probe(runner, world(), map, base_);
    Outcome ending;
    try {
      world().together([&] {
        for (const int round : rounds) measure_round(probe, map.round(round));
        for (int pass = 0; pass < kRecheckPasses; ++pass) {
          for (const auto& pair : suspect_pairs()) measure_round(probe, {pair});
        }
      });
    } catch (const SharedFailure& failure) {
      ending = outcome_of(failure);
    }
    Outcome outcome = probe.outcome();
    outcome.worsen(ending);
    begin_shutdown(outcome);
  }

  Pairs suspect_pairs() {
    begin_step("choosing the pairs to measure again");
    std::string text;
    if (world().rank() == 0) {
      for (const auto& [a, b] : pairs_to_recheck(recorder_.results(), slow_share_))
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
    begin_step(step);
    set_pairs_in_hand(pairs);
    std::vector<LinkRow> rows = probe.measure(pairs, [&] { begin_step(step); });
    set_pairs_in_hand({});
    on_rank_0(world(), [&] {
      float lowest_gb_s = rows[0].result.bandwidth_gb_s;
      float highest_us = 0;
      for (LinkRow& row : rows) {
        row.round = round_;
        lowest_gb_s = std::min(lowest_gb_s, row.result.bandwidth_gb_s);
        highest_us = std::max(highest_us, row.result.latency_us);
      }
      recorder_.add(rows);
      const std::string figures = fmt::format("at worst {:.4g} GB/s and {:.4g} us", lowest_gb_s, highest_us);
      std::cout << step << ": " << (rows[0].result.failed ? rows[0].reason : figures) << std::endl;
    });
  }

  void set_pairs_in_hand(const Pairs& pairs) {
    const std::lock_guard lock(mutex_);
    in_hand_ = pairs;
  }

  // A pair is stuck if either end had not finished. Only rank 0 knows the paths within hosts.
  void note_stall(const std::filesystem::path& folder, const Stall& stall) override {
    std::set<int> ranks(stall.behind.begin(), stall.behind.end());
    for (const StalledRank& each : stall.ranks) ranks.insert(each.rank);
    const std::lock_guard lock(mutex_);
    for (const auto& [a, b] : in_hand_) {
      const LinkMap& map = map_.value();
      if (!ranks.contains(a) && !ranks.contains(b)) continue;
      const std::vector<Endpoint>& ends = map.endpoints();
      const PairResult stuck{.from = a, .to = b, .failed = true, .alone = in_hand_.size() == 1};
      const LinkRow row{stuck, ends[a].host == ends[b].host ? "unknown" : kNetworkPath, round_,
                        CaseStatus::Timeout, "stuck"};
      append_to_file(folder / kLinksFile, link_to_csv(row, ends));
      std::cerr << fmt::format("ringside: the pair of {} and {} is stuck\n", ends[a].label(),
                               ends[b].label());
    }
  }

  // A stalled job has no time for a diagnosis, which `diagnose` gives later.
  bool finish(const Outcome& outcome) override {
    const std::optional<Report> report = recorder_.finish(outcome);
    if (!report || outcome.stall) return report.has_value();
    std::cout << diagnosis_to_text(diagnose_links(recorder_.results(), &*report, slow_share_))
              << fmt::format("# {} rounds in {:.1f} s; results are in {}\n", round_.load(),
                             report->run.wall_s, out_.value_or(""))
              << std::flush;
    return true;
  }

  LinksOptions what_;
  std::optional<std::string> threshold_;
  double slow_share_ = 0;
  Case base_;
  std::optional<LinkMap> map_;
  std::atomic<int> round_ = 0;
  std::mutex mutex_;
  Pairs in_hand_;  // under the mutex
  LinksRecorder recorder_;
};

}  // namespace

std::unique_ptr<Command> make_links_command() { return std::make_unique<LinksCommand>(); }

}  // namespace ringside
