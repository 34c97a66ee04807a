#include "bench/analysis/tuning/call_rules.hpp"

#include <fmt/format.h>

#include <cmath>

#include "bench/analysis/tuning/contest.hpp"
#include "bench/ops/op.hpp"

namespace ringside {
namespace {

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

class CallTuner {
 public:
  CallTuner(const Trials& trials, const TuneOptions& options, Tuning& tuning)
      : trials_(trials), options_(options), tuning_(tuning) {
    for (const auto& [label, environment] : trials.environments) {
      if (label != trials.baseline)
        changes_[label] = change_of(trials.variables_of(trials.baseline), environment.variables);
    }
  }

  void choose_wins() {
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

  void add_notes() {
    const auto note = [&](std::string_view text, const std::set<std::string>& names) {
      if (!names.empty()) tuning_.notes.push_back(fmt::format("{} {}", text, fmt::join(names, ", ")));
    };
    std::set<std::string> unfit;
    for (const auto& [label, change] : changes_) {
      if (!change.fits_table && !calls_.empty()) unfit.insert(label);
    }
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
    note("the table lacks what the baseline already gained from the tuner plugin", tuners_);
  }

  [[nodiscard]] const TableGains& table_gains() const { return table_gains_; }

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

  [[nodiscard]] bool may_force_ll128(const std::string& label) const {
    return trials_.inherits_ll128 || trials_.hides_settings(label) ||
           forces_ll128(trials_.variables_of(label));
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

  const Trials& trials_;
  const TuneOptions& options_;
  Tuning& tuning_;
  std::map<std::string, Change> changes_;  // of every environment but the baseline
  std::map<TunerCall, Mix> calls_;
  std::map<std::pair<int, int>, Communicator> communicators_;                         // by ranks and nodes
  std::set<std::string> too_wide_, doubted_ll128_, lossy_, taken_off_ring_, tuners_;  // for the notes
  TableGains table_gains_;
};

}  // namespace

TableGains tune_calls(const Trials& trials, const TuneOptions& options, Tuning& tuning) {
  CallTuner tuner(trials, options, tuning);
  tuner.choose_wins();
  tuner.add_notes();
  return tuner.table_gains();
}

}  // namespace ringside
