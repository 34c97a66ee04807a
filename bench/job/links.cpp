#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <set>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/formats/cluster/diagnosis_output.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/job/stages.hpp"
#include "bench/measure/links/link_probe.hpp"
#include "bench/model/text.hpp"
#include "bench/results/diagnosis.hpp"

namespace ringside {
namespace {

constexpr int kRecheckPasses = 2;

Pairing pairing_for(const Case& base, size_t hosts, const LinksOptions& options) {
  const bool peer = base.backend == BackendKind::Peer;
  const bool between_hosts = options.between_hosts.value_or(hosts > 1 && !peer);
  if (between_hosts && peer) throw InputError("--between hosts: peer works within one host");
  if (between_hosts) return Pairing::Rails;
  return peer ? Pairing::WithinHosts : Pairing::AllRanks;
}

class LinksStage : public Stage {
 public:
  LinksStage(MpiJob& job, LinksOptions options)
      : job_(job), out_(job.console().out), options_(std::move(options)) {}

  StageResult measure() override {
    Runner& runner = job_.runner();
    runner.begin_stage({});
    const Case base = plan_links(runner, options_);
    on_rank_0(job_.world(), [&] { criteria_ = read_criteria(options_.criteria); });
    RunInfo run = runner.prepare({.name = "links"});
    const Pairing pairing = pairing_for(base, run.hosts.size(), options_);
    const LinkMap& map = map_.emplace(run, pairing, base.memory, options_.schedule);
    const bool by_rail = pairing == Pairing::Rails;
    if (map.rounds() == 0) {
      throw InputError("there are no two {} to pair; start more under mpirun or srun",
                       by_rail ? "hosts" : "ranks");
    }
    const std::string ends =
        by_rail ? fmt::format("{} hosts, on {}", run.hosts.size(), counted(map.pools(), "rail"))
                : fmt::format("{} ranks", run.ranks);
    const std::vector<int> rounds = sample_rounds(map.rounds(), options_.most_rounds);
    const bool fits_size = options_.fits_size && !options_.axes.contains("size");
    run.links = {{"backend", std::string(name_of(base.backend))},
                 {"memory", std::string(name_of(base.memory))},
                 {"all_at_once", options_.all_at_once},
                 {"fitted", false},
                 {"size_bytes", base.size_bytes}};
    job_.announce(run, [&] {
      start_report(run, map.endpoints());
      out_ << fmt::format("# {} of {} rounds among {}: {}, {} memory{}\n", rounds.size(), map.rounds(), ends,
                          name_of(base.backend), name_of(base.memory),
                          fits_size ? "" : ", " + format_size(base.size_bytes));
      if (run.shared_gpu) out_ << "# shared GPU: these figures say nothing about NVLink or a network\n";
      for (const std::string& note : runner.notes()) out_ << "# " << note << '\n';
    });
    LinkProbe probe(runner, job_.world(), map, base, options_.all_at_once);
    Outcome ending;
    try {
      job_.world().together([&] {
        if (fits_size) fit_size(probe, map.round(rounds.front()));
        for (const int round : rounds) measure_round(probe, map.round(round));
        for (int pass = 0; pass < kRecheckPasses && !options_.all_at_once; ++pass) {
          for (const auto& [a, b] : suspect_pairs()) measure_round(probe, {{a, b}});
        }
      });
    } catch (const SharedFailure& failure) {
      ending = outcome_of(failure);
    }
    StageResult result{probe.outcome()};
    result.outcome.worsen(ending);
    if (options_.judges && job_.world().rank() == 0) {
      Report report{.run = run};
      end_report(report, result.outcome);
      result.findings = findings_of(diagnose_links(results_, &report, criteria_));
    }
    return result;
  }

  // A stalled job has no time for a diagnosis, which `diagnose` gives later.
  bool finish(const Outcome& outcome) override {
    std::unique_lock lock(report_mutex_, kWaitForWriter);
    if (!lock || !folder_) return false;
    finished_ = true;
    end_report(report_, outcome);
    report_.run.wall_s = std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
    folder_->finish(report_);
    const Report report = report_;
    lock.unlock();
    if (outcome.stall) return true;
    if (options_.prints_diagnosis) out_ << diagnosis_to_text(diagnose_links(results_, &report, criteria_));
    out_ << fmt::format("# {} rounds in {:.1f} s; results are in {}\n", round_.load(), report.run.wall_s,
                        options_.folder)
         << std::flush;
    return true;
  }

  // A pair is stuck if either end had not finished. Only rank 0 knows the paths within hosts.
  void note_stall(const std::filesystem::path& folder, const Stall& stall) override {
    std::set<int> ranks(stall.behind.begin(), stall.behind.end());
    for (const StalledRank& each : stall.ranks) ranks.insert(each.rank);
    const std::lock_guard lock(pairs_mutex_);
    for (const auto& [a, b] : in_hand_) {
      if (!ranks.contains(a) && !ranks.contains(b)) continue;
      const std::vector<Endpoint>& ends = map_.value().endpoints();
      const PairResult stuck{.from = a, .to = b, .failed = true, .alone = in_hand_.size() == 1};
      const LinkRow row{stuck, ends[a].host == ends[b].host ? "unknown" : kNetworkPath, round_,
                        CaseStatus::Timeout, "stuck"};
      append_to_file(folder / kLinksFile, link_to_csv(row, ends));
      job_.console().complain(
          fmt::format("the pair of {} and {} is stuck", ends[a].label(), ends[b].label()));
    }
  }

 private:
  void fit_size(LinkProbe& probe, const PairList& pairs) {
    job_.begin_step("choosing the size");
    set_pairs_in_hand(pairs);
    const int64_t bytes = probe.fit_size(pairs);
    set_pairs_in_hand({});
    on_rank_0(job_.world(), [&] {
      out_ << fmt::format("# messages of {}\n", format_size(bytes));
      const std::lock_guard lock(report_mutex_);
      for (auto& [name, value] : report_.run.links) {
        if (name == "size_bytes") value = bytes;
        if (name == "fitted")
          value = probe.outcome().status == RunStatus::Ok;  // a trial that fails ends the search
      }
    });
  }

  // Collective. The pairs travel as arrays, since a std::pair is no plain value.
  std::vector<std::array<int, 2>> suspect_pairs() {
    job_.begin_step("choosing the pairs to measure again");
    std::vector<std::array<int, 2>> pairs;
    if (job_.world().rank() == 0) {
      for (const auto& [a, b] : pairs_to_recheck(results_, criteria_.threshold)) pairs.push_back({a, b});
    }
    return job_.world().broadcast(pairs);
  }

  void measure_round(LinkProbe& probe, const PairList& pairs) {
    const std::vector<Endpoint>& ends = map_.value().endpoints();
    std::string step = fmt::format("round {}", ++round_);
    if (pairs.size() == 1)
      step += fmt::format(" ({} and {} alone)", ends[pairs[0].first].label(), ends[pairs[0].second].label());
    job_.begin_step(step);
    set_pairs_in_hand(pairs);
    std::vector<LinkRow> rows = probe.measure(pairs, [&] { job_.begin_step(step); });
    set_pairs_in_hand({});
    on_rank_0(job_.world(), [&] {
      float lowest_gb_s = rows[0].result.bandwidth_gb_s;
      float highest_us = 0;
      for (LinkRow& row : rows) {
        row.round = round_;
        lowest_gb_s = std::min(lowest_gb_s, row.result.bandwidth_gb_s);
        highest_us = std::max(highest_us, row.result.latency_us);
      }
      record(rows);
      const std::string figures = fmt::format("at worst {:.4g} GB/s and {:.4g} us", lowest_gb_s, highest_us);
      out_ << step << ": " << (rows[0].result.failed ? rows[0].reason : figures) << std::endl;
    });
  }

  void set_pairs_in_hand(const PairList& pairs) {
    const std::lock_guard lock(pairs_mutex_);
    in_hand_ = pairs;
  }

  void start_report(const RunInfo& run, std::vector<Endpoint> endpoints) {
    RunFolder folder(options_.folder, options_.overwrite);
    const std::lock_guard lock(report_mutex_);
    folder.start(run);
    write_file(folder.path() / kLinksFile, kLinksHeader);
    folder_ = std::move(folder);
    report_.run = run;
    results_ = {.endpoints = std::move(endpoints), .rechecks = true};
    started_ = std::chrono::steady_clock::now();
  }

  void record(const std::vector<LinkRow>& rows) {
    const std::lock_guard lock(report_mutex_);
    if (!folder_ || finished_) return;
    std::vector<std::string>& tests = results_.tests;
    std::string text;
    for (const LinkRow& row : rows) {
      text += link_to_csv(row, results_.endpoints);
      const std::string test = "path=" + row.path;
      auto known = std::ranges::find(tests, test);
      if (known == tests.end()) known = tests.insert(known, test);
      results_.endpoints[row.result.from].learn_route(row.from_nic, row.network);
      results_.rows.emplace_back(row.result).test = static_cast<int>(known - tests.begin());
    }
    append_to_file(folder_->path() / kLinksFile, text);
  }

  MpiJob& job_;
  std::ostream& out_;
  LinksOptions options_;
  std::optional<LinkMap> map_;
  std::atomic<int> round_ = 0;

  std::mutex pairs_mutex_;
  PairList in_hand_;

  // The rest is rank 0's. The watchdog's thread may end the report while the main thread is stuck elsewhere.
  Criteria criteria_;
  std::timed_mutex report_mutex_;
  std::optional<RunFolder> folder_;
  Report report_;
  PairResults results_;
  bool finished_ = false;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace

Case plan_links(Runner& runner, const LinksOptions& options) {
  SweepRequest request{.flags = {{"op", "transfer"}, {"group", "block:2"}, {"mode", "throughput"}}};
  std::map<std::string, std::string> axes = options.axes;
  axes.insert({{"size", "32MiB"}, {"warmup", "2"}, {"iterations", "5"}, {"batch", "8"}});
  request.flags.insert(request.flags.end(), axes.begin(), axes.end());
  const Plan plan = runner.plan(request);

  // With no backend named, the plan's `mpi` case has the machine's memory. On a GPU the backend is NCCL even
  // where that is missing, so that the run fails with the reason: MPI's figures would not be the job's.
  const auto on_mpi = std::ranges::find(plan.cases, BackendKind::Mpi,
                                        [](const PlannedCase& planned) { return planned.spec.backend; });
  Case base = (on_mpi == plan.cases.end() ? plan.cases.front() : *on_mpi).spec;
  if (!options.axes.contains("backend") && base.memory == Memory::Device) base.backend = BackendKind::Nccl;
  if (base.size_bytes == 0) throw InputError("--size: expected at least 1 byte");
  return base;
}

StageResult run_links(MpiJob& job, const LinksOptions& options) {
  return job.run_stage(std::make_unique<LinksStage>(job, options), {options.folder, options.overwrite});
}

}  // namespace ringside
