#include "bench/analysis/tuning/tune.hpp"

#include <fmt/format.h>

#include <cmath>

#include "bench/analysis/gpu_sharing.hpp"
#include "bench/analysis/rank_test.hpp"
#include "bench/analysis/statistics.hpp"
#include "bench/analysis/tuning/trials.hpp"
#include "bench/model/job_total.hpp"
#include "bench/tuner/table.hpp"

namespace ringside {
namespace {

constexpr double kRisk = 0.05;  // of any win at all from noise, shared among a contest's comparisons

// Comparisons with the baseline. The more there are, the stronger the evidence for each must be. As in the
// gate, even a single one needs four launches.
class Contest {
 public:
  Contest(size_t comparisons, double threshold, size_t& launches_needed)
      : risk_(kRisk / static_cast<double>(std::max<size_t>(comparisons, 2))),
        threshold_(threshold),
        launches_needed_(launches_needed) {}

  Gain gain(std::span<const double> baseline, std::span<const double> other) {
    const std::vector<double> ratios = pairwise_ratios(baseline, other);
    Gain gain{1 - quantile_of_sorted(ratios, 0.5)};
    if (const auto outside = test_.depth(baseline.size(), other.size(), risk_)) {
      gain.least = 1 - ratios.rbegin()[static_cast<ptrdiff_t>(*outside)];
    } else if (!std::exchange(too_few_, true)) {
      launches_needed_ = std::max(launches_needed_, group_size_needed(risk_));
    }
    return gain;
  }

  [[nodiscard]] bool wins(const Gain& gain) const { return gain.least > 0.0 && gain.expected >= threshold_; }

 private:
  double risk_;
  double threshold_;
  size_t& launches_needed_;
  bool too_few_ = false;
  RankTest test_;
};

int64_t whole_field(const Fields& fields, std::string_view name) {
  const auto* value = std::get_if<int64_t>(find_field(fields, name));
  return value == nullptr ? 0 : *value;
}

// Absent where it was not recorded, or is none that a tuner can ask for.
std::optional<Method> method_of(const CaseResult& result) {
  Method method{field_text(result.resolved, "algorithm"), field_text(result.resolved, "protocol"),
                static_cast<int>(
                    std::clamp<int64_t>(whole_field(result.resolved, "channels"), 0, tuner::kMostChannels))};
  if (std::ranges::count(tuner::kAlgorithms, method.algorithm) == 0 ||
      std::ranges::count(tuner::kProtocols, method.protocol) == 0)
    return std::nullopt;
  return method;
}

Method method_in(const Trial& trial, const std::string& environment) {
  return method_of(*trial.timed.at(environment).timed.front()).value_or(Method{});
}

bool same_but_for_channels(const Method& a, const Method& b) {
  return a.algorithm == b.algorithm && a.protocol == b.protocol;
}

// Absent where no tuner is asked, or no one call stands for the case: NCCL adds up the sizes of a fused
// group.
std::optional<TunerCall> call_of(const CaseResult& result) {
  constexpr std::array kTuned{Op::AllReduce, Op::AllGather, Op::ReduceScatter, Op::Broadcast, Op::Reduce};
  const std::string name = field_text(result.params, "op");
  const auto* op = std::ranges::find_if(kTuned, [&](Op each) { return name_of(each) == name; });
  if (field_text(result.params, "backend") != name_of(BackendKind::Nccl) || op == kTuned.end() ||
      whole_field(result.params, "fused") > 1)
    return std::nullopt;
  TunerCall call{*op, static_cast<int>(whole_field(result.params, "ranks")),
                 static_cast<int>(whole_field(result.resolved, "nodes")),
                 whole_field(result.params, "size_bytes")};
  for (const GroupResult& group : result.groups) {
    if (group.ranks.size() != result.groups.front().ranks.size()) return std::nullopt;
    call.ranks = static_cast<int>(group.ranks.size());
    call.size_bytes = group.size_bytes;
  }
  return call.ranks > 1 && call.size_bytes > 0 ? std::optional(call) : std::nullopt;
}

// How an environment differs from the baseline.
struct Change {
  bool fits_table = true;
  bool sets_channels = false;
  bool adds_channels = false;
};

Change change_of(const Variables& baseline, const Variables& other) {
  Variables differing;
  std::ranges::set_symmetric_difference(baseline, other, std::inserter(differing, differing.end()));
  Change change{.fits_table = !differing.empty()};  // else its variables are unknown
  for (const auto& entry : differing) {
    const std::string& name = entry.first;
    const bool floors = name == "NCCL_MIN_NCHANNELS" || name == "NCCL_MIN_CTAS";
    const bool caps = name == "NCCL_MAX_NCHANNELS" || name == "NCCL_MAX_CTAS";
    const bool sets = floors || caps;
    change.adds_channels |= floors || (caps && baseline.contains(name));
    change.sets_channels |= sets;
    change.fits_table &= sets || name == "NCCL_ALGO" || name == "NCCL_PROTO";
  }
  return change;
}

// What the sweep shows of one as the baseline makes it.
struct Communicator {
  int channels = 0;
  bool allows_ll128 = false;
};

class Tuner {
 public:
  Tuner(const Trials& trials, const TuneOptions& options, Tuning& tuning)
      : trials_(trials), options_(options), tuning_(tuning) {
    for (const auto& [label, environment] : trials.environments) {
      if (label != options.baseline)
        changes_[label] =
            change_of(trials.environments.at(options.baseline).variables, environment.variables);
    }
  }

  void tune_calls() {
    gather_calls();
    std::vector<std::vector<Win>> entries;
    size_t comparisons = 0;
    for (const auto& [call, mix] : calls_) comparisons += entries.emplace_back(entries_for(call, mix)).size();
    Contest contest(comparisons, options_.threshold, tuning_.launches_needed);
    for (const auto& [call, mix] : calls_) {
      const Trial& main = heaviest(mix);
      TunedCall tuned{call, method_in(main, options_.baseline), main.usual_us};
      const std::vector<double> usual = mix.totals(options_.baseline);
      for (Win& entry : entries[tuning_.calls.size()]) {
        entry.gain = contest.gain(usual, mix.totals(entry.environment));
        if (contest.wins(entry.gain) && (!tuned.win || entry.gain.expected > tuned.win->gain.expected))
          tuned.win = entry;
      }
      // Each case has a gain of its own, since a call's cases may belong to different jobs.
      for (const Trial* trial : mix.cases()) {
        table_gains_[trial] = tuned.win ? contest.gain(trial->timed.at(options_.baseline).times_us(),
                                                       trial->timed.at(tuned.win->environment).times_us())
                                        : Gain{0, 0};
      }
      if (tuned.win) {
        check_ll128(tuned.win->environment, call, tuned.win->method);
        bound_by_neighbours(tuned, *tuned.win);
      }
      tuning_.calls.push_back(std::move(tuned));
    }
  }

  void tune_jobs() {
    std::map<std::string, Mix> jobs;
    const std::array<std::string, 1> env{"env"};
    for (const Trial& trial : trials_.cases) jobs[id_without(job_id(*trial.usual), env)].add(trial);
    size_t comparisons = 0;
    for (const auto& job : jobs) {
      for (const auto& change : changes_) comparisons += job.second.totals(change.first).empty() ? 0 : 1;
    }
    Contest contest(comparisons, options_.threshold, tuning_.launches_needed);
    for (const auto& [name, mix] : jobs) {
      TunedJob job{.name = name, .cases = mix.cases().size(), .table = table_gain(mix)};
      if (mix.weighted()) job.total_us = mix.usual_total();
      const std::vector<double> usual = mix.totals(options_.baseline);
      for (const auto& change : changes_) {
        if (const std::vector<double> totals = mix.totals(change.first); !totals.empty())
          job.standings.push_back({trials_.environments.at(change.first), contest.gain(usual, totals)});
      }
      std::ranges::stable_sort(job.standings, std::greater(),
                               [](const Standing& s) { return s.gain.expected; });
      const auto best =
          std::ranges::find_if(job.standings, [&](const Standing& s) { return contest.wins(s.gain); });
      if (best != job.standings.end()) job.best = *best;
      for (const Trial* trial : mix.cases()) {
        if (const auto call = call_of(*trial->usual); call && job.best)
          check_ll128(best->environment.label, *call, method_in(*trial, best->environment.label));
      }
      tuning_.jobs.push_back(std::move(job));
    }
  }

  void add_notes() {
    const auto note = [&](std::string_view text, const std::set<std::string>& names) {
      if (!names.empty()) tuning_.notes.push_back(fmt::format("{} {}", text, fmt::join(names, ", ")));
    };
    std::set<std::string> unfit;
    for (const auto& [label, change] : changes_) {
      if (!change.fits_table && !calls_.empty()) unfit.insert(label);
    }
    if (calls_.empty()) tuning_.notes.emplace_back("no case can get a rule, so a table has none");
    note("a rule sets only algorithm, protocol and channels, so none comes from", unfit);
    note("a rule cannot add channels to a communicator, so none comes from the widest calls of", too_wide_);
    note(
        "NCCL never chose LL128 by itself, and may have turned it off as unsafe here. If so, its rules do "
        "nothing, and forcing it can corrupt data. It was forced in",
        forcing_ll128_);
    note("the table lacks what the baseline already gained from the tuner plugin", tuners_);
  }

 private:
  static const Trial& heaviest(const Mix& mix) {
    return **std::ranges::max_element(mix.cases(), {}, [](const Trial* trial) { return trial->calls; });
  }

  // Cases that a tuner cannot tell apart, such as two data types, get one decision.
  void gather_calls() {
    size_t unrecorded = 0;
    for (const Trial& trial : trials_.cases) {
      const auto call = call_of(*trial.usual);
      if (!call) continue;
      if (find_field(trial.usual->resolved, "algorithm") == nullptr) ++unrecorded;
      if (!method_of(*trial.usual)) continue;
      calls_[*call].add(trial);
      if (const std::string name = field_text(trial.usual->resolved, "tuner"); !name.empty())
        tuners_.insert(name);
      Communicator& seen = communicators_[{call->ranks, call->nodes}];
      for (const auto& entry : trial.timed) {
        const std::string& label = entry.first;
        const Method method = method_in(trial, label);
        if (label == options_.baseline || (changes_[label].fits_table && !changes_[label].adds_channels))
          seen.channels = std::max(seen.channels, method.channels);
        seen.allows_ll128 |= method.protocol == "ll128" && !forces_protocol(label);
      }
    }
    if (unrecorded > 0) {
      tuning_.notes.push_back(
          fmt::format("NCCL's choice was not recorded in {} cases, so they get no rule; that needs NCCL 2.24",
                      unrecorded));
    }
  }

  // Where a winner loses at the next size, it breaks even somewhere between. A straight line flatters it,
  // since a protocol slows abruptly once its buffer is full, so its rule goes only half as far.
  void bound_by_neighbours(const TunedCall& tuned, Win& win) const {
    const int64_t size = tuned.call.size_bytes;
    const auto bound = [&](const TunerCall& call, const Mix& mix, int64_t& bytes) {
      if (!call.same_curve(tuned.call)) return;
      bytes = size;
      const std::vector<double> totals = mix.totals(win.environment);
      if (totals.empty()) return;
      const double saved_us = tuned.usual_us * win.gain.expected;
      const double slowing = median(totals) / median(mix.totals(options_.baseline)) - 1;
      const double lost_us = heaviest(mix).usual_us * std::max(slowing, 0.0);
      const double reach = lost_us > 0 ? saved_us / (saved_us + lost_us) / 2 : 1;
      bytes += std::llround(static_cast<double>(call.size_bytes - size) * reach);
    };
    const auto at = calls_.find(tuned.call);
    if (at != calls_.begin()) bound(std::prev(at)->first, std::prev(at)->second, win.min_bytes);
    if (std::next(at) != calls_.end()) bound(std::next(at)->first, std::next(at)->second, win.max_bytes);
  }

  [[nodiscard]] bool forces_protocol(const std::string& label) const {
    return trials_.environments.at(label).variables.contains("NCCL_PROTO");
  }

  // NCCL turns LL128 off where the hardware may reorder its stores. NCCL_PROTO overrides that; a tuner
  // cannot.
  void check_ll128(const std::string& label, const TunerCall& call, const Method& method) {
    if (method.protocol == "ll128" && !communicators_[{call.ranks, call.nodes}].allows_ll128)
      forcing_ll128_.insert(label);
  }

  // The settings that one rule could reproduce for every case, and under which NCCL did something else than
  // usual.
  std::vector<Win> entries_for(const TunerCall& call, const Mix& mix) {
    const Trial& main = heaviest(mix);
    std::vector<Win> entries;
    for (const auto& [label, change] : changes_) {
      if (!change.fits_table || mix.totals(label).empty()) continue;
      const Method method = method_in(main, label);
      bool alike = !method.algorithm.empty();
      bool unusual = false;
      for (const Trial* trial : mix.cases()) {
        const Method own = method_in(*trial, label);
        const Method usual = method_in(*trial, options_.baseline);
        alike &= same_but_for_channels(own, method);
        unusual |= change.sets_channels ? own != usual : !same_but_for_channels(own, usual);
      }
      if (!alike || !unusual) continue;
      if (method.channels > communicators_[{call.ranks, call.nodes}].channels) {
        too_wide_.insert(label);
      } else {
        entries.push_back({label, method, change.sets_channels});
      }
    }
    return entries;
  }

  [[nodiscard]] std::optional<Gain> table_gain(const Mix& mix) const {
    const double total = mix.usual_total();
    double expected = 0;
    double least = 0;
    bool any = false;
    for (const Trial* trial : mix.cases()) {
      const auto found = table_gains_.find(trial);
      if (found == table_gains_.end()) continue;
      any = true;
      const double share = mix.weight(*trial) * trial->usual_us / total;
      expected += share * found->second.expected;
      least += share * found->second.least.value_or(0);
    }
    return any ? std::optional(Gain{expected, least}) : std::nullopt;
  }

  const Trials& trials_;
  const TuneOptions& options_;
  Tuning& tuning_;
  std::map<std::string, Change> changes_;  // of every environment but the baseline
  std::map<TunerCall, Mix> calls_;
  std::map<std::pair<int, int>, Communicator> communicators_;  // by ranks and nodes
  std::set<std::string> too_wide_, forcing_ll128_, tuners_;
  std::map<const Trial*, Gain> table_gains_;
};

}  // namespace

Tuning tune(const LaunchSet& set, const TuneOptions& options) {
  GpuSharing sharing;
  sharing.add(set);
  if (!sharing.conflict().empty()) throw InputError(sharing.conflict());
  Tuning tuning{options.baseline, sharing.any()};
  const Trials trials = trials_of(set, options.baseline);
  for (const std::string& label : trials.failed) {
    tuning.notes.push_back(
        fmt::format("{} failed in a launch{}", label, label == options.baseline ? "" : ", and is left out"));
  }
  if (trials.untimed > 0) {
    tuning.notes.push_back(
        fmt::format("the gains leave out {} of the baseline's cases, for lack of a time", trials.untimed));
  }
  Tuner tuner(trials, options, tuning);
  tuner.tune_calls();
  tuner.tune_jobs();
  tuner.add_notes();
  return tuning;
}

}  // namespace ringside
