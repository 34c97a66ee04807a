#include "bench/analysis/tuning/tune.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/analysis/compare.hpp"
#include "bench/analysis/statistics.hpp"
#include "bench/analysis/tuning/trials.hpp"
#include "bench/ops/backend_table.hpp"
#include "bench/ops/job_total.hpp"
#include "bench/ops/op.hpp"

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

bool same_but_for_channels(const Method& a, const Method& b) {
  return a.algorithm == b.algorithm && a.protocol == b.protocol;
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
  std::set<std::string> with_ll128;  // the algorithms for which NCCL chose it unforced, and so holds it safe
};

bool is_fp8(const Trial& trial) { return field_text(trial.usual->params, "dtype").starts_with("fp8"); }

// Whether the environment put on Ring a case that NCCL had kept off it.
bool moves_to_ring(const Trial& trial, const std::string& label) {
  return method_in(trial, label).algorithm == "ring" &&
         field_text(trial.usual->resolved, "algorithm") != "ring";
}

const CaseResult& result_in(const Trial& trial, const std::string& label) {
  return *trial.timed.at(label).timed.front();
}

// Whether the environment asked for the copy engines, and NCCL launched a kernel for every call all the same.
bool fell_back(const Mix& job, const std::string& label) {
  return std::ranges::all_of(job.cases(), [&](const Trial* trial) {
    return field_text(result_in(*trial, label).resolved, "path") == "kernel";
  });
}

// The variables that make a job run as the cases did. NCCL has one for each of `blocks` and `policy`.
Variables nccl_settings_of(const Mix& job, const std::string& label, Variables variables) {
  const Fields& params = result_in(*job.cases().front(), label).params;
  variables.erase("blocks");
  variables.erase("policy");
  if (const int64_t blocks = whole_field(params, "blocks"); blocks > 0)
    variables.try_emplace("NCCL_MAX_CTAS", std::to_string(blocks));
  if (field_text(params, "policy") == name_of(Policy::CopyEngines) && !fell_back(job, label))
    variables.try_emplace("NCCL_CTA_POLICY", "2");
  return variables;
}

class Tuner {
 public:
  Tuner(const Trials& trials, const TuneOptions& options, Tuning& tuning)
      : trials_(trials), options_(options), tuning_(tuning) {
    for (const auto& [label, environment] : trials.environments) {
      if (label != trials.baseline)
        changes_[label] = change_of(variables_of(trials.baseline), environment.variables);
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
      TunedCall tuned{call, method_in(main, trials_.baseline), main.usual_us};
      const std::vector<double> usual = mix.totals(trials_.baseline);
      for (Win& entry : entries[tuning_.calls.size()]) {
        entry.gain = contest.gain(usual, mix.totals(entry.environment));
        if (contest.wins(entry.gain) && (!tuned.win || entry.gain.expected > tuned.win->gain.expected))
          tuned.win = entry;
      }
      // Each case has a gain of its own, since a call's cases may belong to different jobs.
      for (const Trial* trial : mix.cases()) {
        table_gains_[trial] = tuned.win ? contest.gain(trial->timed.at(trials_.baseline).times_us(),
                                                       trial->timed.at(tuned.win->environment).times_us())
                                        : Gain{0, 0};
      }
      if (tuned.win) bound_by_neighbours(tuned, *tuned.win);
      if (options_.full && call.keeps_fp8_off_ring() && tuned.usual.algorithm == "ring" && !tuned.win) {
        taken_off_ring_.emplace(name_of(call.op));
        for (const Trial* trial : mix.cases()) table_gains_[trial].reset();
      }
      tuning_.calls.push_back(std::move(tuned));
    }
  }

  void tune_jobs() {
    std::map<std::string, Mix> jobs;
    for (const Trial& trial : trials_.cases)
      jobs[job_key(*trial.usual).without(trials_.axes).text()].add(trial);
    size_t comparisons = 0;
    for (const auto& job : jobs) {
      for (const auto& change : changes_) comparisons += job.second.totals(change.first).empty() ? 0 : 1;
    }
    Contest contest(comparisons, options_.threshold, tuning_.launches_needed);
    for (const auto& [name, mix] : jobs) {
      TunedJob job{.name = name, .cases = mix.cases().size(), .table = table_gain(mix)};
      if (mix.weighted()) job.total_us = mix.usual_total();
      const std::vector<double> usual = mix.totals(trials_.baseline);
      for (const auto& change : changes_) {
        const std::string& label = change.first;
        const std::vector<double> totals = mix.totals(label);
        if (totals.empty()) continue;
        if (variables_of(label).contains("policy") && fell_back(mix, label)) {
          fallen_back_.insert(label);
          continue;
        }
        job.standings.push_back(
            {trials_.environments.at(label), contest.gain(usual, totals), hazard_in(mix, label)});
      }
      std::ranges::stable_sort(job.standings, std::greater(),
                               [](const Standing& s) { return s.gain.expected; });
      const auto best = std::ranges::find_if(
          job.standings, [&](const Standing& s) { return !s.hazard && contest.wins(s.gain); });
      if (best != job.standings.end()) job.best = *best;
      if (field_text(mix.cases().front()->usual->params, "backend") == name_of(BackendKind::Nccl)) {
        const std::string& label = job.best ? job.best->environment.label : trials_.baseline;
        const Variables& settings =
            job.nccl_settings.emplace(nccl_settings_of(mix, label, variables_of(label)));
        needs_windows_ |= settings.contains("NCCL_CTA_POLICY");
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
        "LL128 can corrupt data where NCCL has turned it off, so it gets no rule for an algorithm with which "
        "NCCL never chose it by itself, as in",
        doubted_ll128_);
    note("NCCL keeps FP8 off Ring on over 8 ranks for its rounding, so no Ring rule comes there from",
         lossy_);
    note(
        "NCCL's example plugin cannot tell FP8 from other types, so on over 8 ranks this table avoids Ring "
        "even where NCCL chose it. That may be slower than no table; Ringside's plugin, without --full, has "
        "no such cost. It concerns",
        taken_off_ring_);
    note(
        "NCCL launched kernels in place of the copy engines, which need registered windows, so these are "
        "left out:",
        fallen_back_);
    if (needs_windows_)
      tuning_.notes.emplace_back("NCCL_CTA_POLICY helps only a job that registers its buffers as windows");
    note("the table lacks what the baseline already gained from the tuner plugin", tuners_);
  }

 private:
  static const Trial& heaviest(const Mix& mix) {
    return **std::ranges::max_element(mix.cases(), {}, [](const Trial* trial) { return trial->calls; });
  }

  [[nodiscard]] const Variables& variables_of(const std::string& label) const {
    return trials_.environments.at(label).variables;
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
        if (label == trials_.baseline || (changes_[label].fits_table && !changes_[label].adds_channels))
          seen.channels = std::max(seen.channels, method.channels);
        if (method.protocol == "ll128" && !may_force_ll128(label)) seen.with_ll128.insert(method.algorithm);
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
      const double slowing = median(totals) / median(mix.totals(trials_.baseline)) - 1;
      const double lost_us = heaviest(mix).usual_us * std::max(slowing, 0.0);
      const double reach = lost_us > 0 ? saved_us / (saved_us + lost_us) / 2 : 1;
      bytes += std::llround(static_cast<double>(call.size_bytes - size) * reach);
    };
    const auto at = calls_.find(tuned.call);
    if (at != calls_.begin()) bound(std::prev(at)->first, std::prev(at)->second, win.min_bytes);
    if (std::next(at) != calls_.end()) bound(std::next(at)->first, std::next(at)->second, win.max_bytes);
  }

  // A run that was started by hand records only a name, and a file of settings is not read here.
  [[nodiscard]] bool hides_settings(const std::string& label) const {
    const Variables& variables = variables_of(label);
    return (variables.empty() && label != kDefaultEnvironment) || variables.contains("NCCL_CONF_FILE");
  }

  [[nodiscard]] bool may_force_ll128(const std::string& label) const {
    return trials_.inherits_ll128 || hides_settings(label) || forces_ll128(variables_of(label));
  }

  // By what the environment sets, or else by what NCCL was seen to do under it.
  [[nodiscard]] std::optional<Hazard> hazard_in(const Mix& job, const std::string& label) const {
    const int ranks = job_ranks(*job.cases().front()->usual);
    if (const auto hazard = hazard_of(variables_of(label), ranks)) return hazard;
    const bool hidden = hides_settings(label);
    for (const Trial& trial : trials_.cases) {
      if (!trial.timed.contains(label)) continue;
      if (hidden && method_in(trial, label).protocol == "ll128" &&
          method_in(trial, trials_.baseline).protocol != "ll128")
        return Hazard::ForcesLl128;
      // Many settings take away the other algorithms of reduce_scatter. FP8 all_reduce keeps Tree.
      const auto call = call_of(*trial.usual);
      if (call && call->keeps_fp8_off_ring() && moves_to_ring(trial, label) &&
          (hidden || is_fp8(trial) || call->op == Op::ReduceScatter))
        return Hazard::ForcesRing;
    }
    return std::nullopt;
  }

  // Ringside's plugin passes a Ring rule over for FP8, so such a case would not gain. NCCL's applies it.
  [[nodiscard]] bool rounds_fp8(const TunerCall& call, const Mix& mix, const std::string& label) const {
    return call.keeps_fp8_off_ring() && std::ranges::any_of(mix.cases(), [&](const Trial* trial) {
             return options_.full ? method_in(*trial, label).algorithm == "ring"
                                  : is_fp8(*trial) && moves_to_ring(*trial, label);
           });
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
        const Method usual = method_in(*trial, trials_.baseline);
        alike &= same_but_for_channels(own, method);
        unusual |= change.sets_channels ? own != usual : !same_but_for_channels(own, usual);
      }
      if (!alike || !unusual) continue;
      const Communicator& seen = communicators_[{call.ranks, call.nodes}];
      if (method.channels > seen.channels) {
        too_wide_.insert(label);
      } else if (method.protocol == "ll128" && !seen.with_ll128.contains(method.algorithm)) {
        doubted_ll128_.insert(label);
      } else if (rounds_fp8(call, mix, label)) {
        lossy_.insert(label);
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
      const std::optional<Gain>& gain = found->second;
      if (!gain) return std::nullopt;
      any = true;
      const double share = mix.weight(*trial) * trial->usual_us / total;
      expected += share * gain->expected;
      least += share * gain->least.value_or(0);
    }
    return any ? std::optional(Gain{expected, least}) : std::nullopt;
  }

  const Trials& trials_;
  const TuneOptions& options_;
  Tuning& tuning_;
  std::map<std::string, Change> changes_;  // of every environment but the baseline
  std::map<TunerCall, Mix> calls_;
  std::map<std::pair<int, int>, Communicator> communicators_;                         // by ranks and nodes
  std::set<std::string> too_wide_, doubted_ll128_, lossy_, taken_off_ring_, tuners_;  // for the notes
  std::set<std::string> fallen_back_;
  bool needs_windows_ = false;
  // Absent where the table runs the case in a way that was not chosen by measuring.
  std::map<const Trial*, std::optional<Gain>> table_gains_;
};

}  // namespace

Tuning tune(const LaunchSet& set, const TuneOptions& options) {
  if (const auto conflict = sharing_conflict(std::array{&set})) throw InputError(*conflict);
  Tuning tuning;
  for (const auto& [path, report] : set.launches)
    tuning.shared_gpu |= report.run.ranks > 0 && report.run.shared_gpu;
  const Trials trials = trials_of(set, options.baseline);
  tuning.baseline = trials.baseline;
  for (const std::string& label : trials.failed) {
    tuning.notes.push_back(
        fmt::format("{} failed in a launch{}", label, label == trials.baseline ? "" : ", and is left out"));
  }
  if (trials.untimed > 0) {
    tuning.notes.push_back(
        fmt::format("the gains leave out {} of the baseline's cases, for lack of a time", trials.untimed));
  }
  Tuner tuner(trials, options, tuning);
  if (trials.sweeps_environments()) tuner.tune_calls();  // the axes hold for a whole communicator
  tuner.tune_jobs();
  tuner.add_notes();
  return tuning;
}

}  // namespace ringside
