#include "bench/measure/figures.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/analysis/statistics.hpp"
#include "bench/runtime/parcel.hpp"

namespace ringside {
namespace {

// One phase of a call, or else the whole of it.
using Part = std::optional<size_t>;

class Figures {
 public:
  Figures(const std::vector<RankReport>& reports, size_t phases)
      : reports_(reports), phases_(phases), everyone_(reports.size()) {
    std::iota(everyone_.begin(), everyone_.end(), 0);
    for (size_t i = 0; i < reports[0].taken.samples.size(); ++i) {
      if (std::ranges::none_of(everyone_, [&](int rank) { return timing(rank, i, {}).time_us == kSpoiled; }))
        kept_.push_back(i);
    }
  }

  [[nodiscard]] size_t kept() const { return kept_.size(); }

  // A sample is the longest time among the ranks.
  [[nodiscard]] Summary time_us(const std::vector<int>& ranks, Part part) const {
    std::vector<double> longest(kept_.size());
    for (const int rank : ranks) {
      for (size_t i = 0; i < kept_.size(); ++i)
        longest[i] = std::max(longest[i], timing(rank, kept_[i], part).time_us);
    }
    return summarize(std::move(longest));
  }

  [[nodiscard]] PhaseResult result_of(Part part) const {
    PhaseResult result{.time_us = time_us(everyone_, part)};
    for (const int rank : everyone_) {
      result.ranks.push_back({rank, time_us({rank}, part), {}});
      result.rank_mean_us += result.ranks.back().time_us.mean / static_cast<double>(everyone_.size());
    }
    add_skew(result, part);
    return result;
  }

 private:
  [[nodiscard]] const Timing& timing(int rank, size_t sample, Part part) const {
    const RankSamples& taken = reports_[rank].taken;
    return part ? taken.phases[sample * phases_ + *part] : taken.samples[sample];
  }

  // On rank 0's clock. The ranks of a host share one offset, so that its error cancels between them.
  [[nodiscard]] std::optional<int64_t> start_ns(int rank, size_t index, Part part) const {
    const int64_t own_ns = timing(rank, index, part).start_ns;
    if (own_ns == 0) return {};
    return reports_[reports_[rank].host].clock.on_rank_0s_clock(own_ns);
  }

  void add_skew(PhaseResult& result, Part part) const {
    std::vector<std::vector<double>> lateness(everyone_.size());
    std::vector<double> skews;
    for (const size_t index : kept_) {
      int64_t first_ns = INT64_MAX;
      for (const int rank : everyone_)
        first_ns = std::min(first_ns, start_ns(rank, index, part).value_or(INT64_MAX));
      double skew = -1;
      for (const int rank : everyone_) {
        const std::optional<int64_t> start = start_ns(rank, index, part);
        if (!start) continue;
        lateness[rank].push_back(static_cast<double>(*start - first_ns) / 1000);
        skew = std::max(skew, lateness[rank].back());
      }
      if (skew >= 0) skews.push_back(skew);
    }
    if (!skews.empty()) result.skew_us = median(std::move(skews));
    for (const int rank : everyone_) {
      if (!lateness[rank].empty()) result.ranks[rank].late_us = median(std::move(lateness[rank]));
    }
  }

  const std::vector<RankReport>& reports_;
  size_t phases_;
  std::vector<int> everyone_;
  std::vector<size_t> kept_;
};

// Several rates of one metric add up.
Metrics rates_over(const Volume& volume, const Summary& time_us) {
  Metrics metrics;
  for (const Rate& rate : volume.rates) {
    const double value = time_us.p50 == 0 ? 0 : rate.in_one_us / time_us.p50;
    metrics.set(rate.metric, metrics.get(rate.metric).value_or(0) + value);
  }
  return metrics;
}

// With several teams, the case has the lowest of their rates over its own time, and the sum of their bytes.
void add_teams(CaseResult& result, const std::vector<RankReport>& reports, const Figures& figures,
               const Summary& time_us) {
  std::map<int, std::vector<int>> teams;
  for (size_t rank = 0; rank < reports.size(); ++rank)
    teams[reports[rank].team].push_back(static_cast<int>(rank));
  Metrics& all = result.metrics;
  for (const auto& [leader, members] : teams) {
    const Volume& volume = reports[leader].volume;
    const Summary own_us = figures.time_us(members, {});
    const Metrics own = rates_over(volume, own_us);
    result.groups.push_back({members, volume.size_bytes, own_us, own.get("algbw_gb_s").value_or(0),
                             own.get("busbw_gb_s").value_or(0)});
    if (members.size() > 1 || teams.size() == reports.size()) {  // a lone rank has no links
      const Metrics rates = rates_over(volume, time_us);
      for (const Rate& rate : volume.rates)
        all.set(rate.metric,
                std::min(all.get(rate.metric).value_or(INFINITY), rates.get(rate.metric).value_or(0)));
    }
    if (const auto& bytes = volume.least_link_bytes)
      all.set("link_bytes", all.get("link_bytes").value_or(0) + static_cast<double>(*bytes));
    if (volume.imbalance > 0)
      all.set("imbalance", std::max(all.get("imbalance").value_or(0), volume.imbalance));
  }
}

// What the backend really sends takes the place of the fewest bytes.
void add_loads(Metrics& metrics, const std::vector<RankReport>& reports) {
  RankLoad total;
  int64_t busiest_port = 0;
  for (const RankReport& report : reports) {
    if (!report.load) return;
    total += *report.load;
    busiest_port = std::max(busiest_port, report.load->busiest_port());
  }
  metrics.set("link_bytes", static_cast<double>(total.sent + total.network_sent));
  metrics.set("port_bytes", static_cast<double>(busiest_port));
  if (total.network_sent > 0) metrics.set("network_bytes", static_cast<double>(total.network_sent));
}

// Two hosts' errors may add up.
std::optional<double> clock_error_us(const std::vector<RankReport>& reports) {
  std::map<int, int64_t> by_host;
  for (const RankReport& report : reports)
    by_host.try_emplace(report.host, std::max(report.clock.before.error_ns, report.clock.after.error_ns));
  if (by_host.size() < 2) return {};
  std::vector<int64_t> errors_ns;
  for (const auto& entry : by_host) errors_ns.push_back(entry.second);
  std::sort(errors_ns.rbegin(), errors_ns.rend());
  return static_cast<double>(errors_ns[0] + errors_ns[1]) / 1000;
}

Fields bytes_of(const std::vector<RankReport>& reports, size_t phase) {
  if (phase >= reports[0].volume.phases.size()) return {};
  const auto total = [&](int64_t PhaseBytes::*kind) {
    int64_t sum = 0;
    for (size_t rank = 0; rank < reports.size(); ++rank) {
      if (reports[rank].team == static_cast<int>(rank)) sum += reports[rank].volume.phases[phase].*kind;
    }
    return sum;
  };
  return {{"selected", total(&PhaseBytes::selected)},
          {"deduplicated", total(&PhaseBytes::deduplicated)},
          {"own_rank", total(&PhaseBytes::own_rank)},
          {"same_host", total(&PhaseBytes::same_host)},
          {"other_hosts", total(&PhaseBytes::other_hosts)}};
}

std::vector<KernelResult> kernels_of(const std::vector<RankReport>& reports, const SampleForm& form) {
  RankSamples merged;
  size_t calls = 0;
  for (const RankReport& report : reports) {
    const std::vector<Timing>& samples = report.taken.samples;
    calls += form.calls * (samples.size() - std::ranges::count(samples, kSpoiled, &Timing::time_us));
    for (const KernelTimes& kernel : report.taken.kernels) {
      std::vector<float>& times = merged.times_of(kernel.name, kernel.key);
      times.insert(times.end(), kernel.times_us.begin(), kernel.times_us.end());
    }
  }
  std::vector<KernelResult> results;
  for (size_t phase = 0; phase < form.phases.size(); ++phase) {
    for (const auto& [name, key, times] : merged.kernels) {
      if (key.phase != phase) continue;
      results.push_back({name, form.phases[phase], std::ssize(times),
                         static_cast<double>(times.size()) / static_cast<double>(calls), key.grid, key.block,
                         summarize({times.begin(), times.end()})});
    }
  }
  return results;
}

// All that travels of a report, but for its kernels.
template <class Report, class Visit>
void visit_parts(Report& report, Visit visit) {
  auto& volume = report.volume;
  visit(report.team, report.host, report.load, report.clock, volume.size_bytes, volume.least_link_bytes,
        volume.rates, volume.memory_bytes, volume.imbalance, volume.phases, report.taken.samples,
        report.taken.phases);
}

}  // namespace

std::vector<RankReport> gather_reports(World& world, const RankReport& own) {
  Parcel sent;
  visit_parts(own, [&](const auto&... parts) { sent.put(parts...); });
  for (const KernelTimes& kernel : own.taken.kernels) sent.put(kernel.name, kernel.key, kernel.times_us);

  std::vector<RankReport> reports;
  for (Parcel& received : sent.gather(world)) {
    RankReport& report = reports.emplace_back();
    visit_parts(report, [&](auto&... parts) { received.take(parts...); });
    while (received.has_more()) {
      KernelTimes& kernel = report.taken.kernels.emplace_back();
      received.take(kernel.name, kernel.key, kernel.times_us);
    }
  }
  return reports;
}

void add_figures(CaseResult& result, const Case& c, const std::vector<RankReport>& reports,
                 const SampleForm& form) {
  const Figures figures(reports, form.phases.size());
  result.samples = static_cast<int64_t>(figures.kept());
  result.spoiled_samples = std::ssize(reports[0].taken.samples) - result.samples;

  PhaseResult whole = figures.result_of({});
  result.time_us = whole.time_us;
  result.metrics.set("rank_mean_us", whole.rank_mean_us);
  result.metrics.set("skew_us", whole.skew_us);
  result.ranks = std::move(whole.ranks);
  if (whole.skew_us) result.metrics.set("clock_error_us", clock_error_us(reports));
  result.late_rank = find_late_rank(result);
  if (op_type(c.op).reach == Reach::OneRank) {
    for (RankResult& rank : result.ranks) rank.metrics = rates_over(reports[rank.rank].volume, rank.time_us);
  }
  for (size_t phase = 0; form.phases.size() > 1 && phase < form.phases.size(); ++phase) {
    PhaseResult& added = result.phases.emplace_back(figures.result_of(phase));
    added.name = form.phases[phase];
    added.bytes = bytes_of(reports, phase);
  }
  add_teams(result, reports, figures, whole.time_us);
  add_loads(result.metrics, reports);
  if (!c.is_grouped()) result.groups.clear();
  result.kernels = kernels_of(reports, form);
}

// A step's shortest time travels negated, so that one exchange finds both extremes.
std::vector<StepResult> step_results(World& world, const Outline& outline, const RankSamples& own,
                                     const std::vector<double>& agreed_us) {
  std::vector<std::vector<double>> times_us(world.rank() == 0 ? 2 * outline.listed.size() : 0);
  for (size_t sample = 0; sample < agreed_us.size(); ++sample) {
    if (agreed_us[sample] == kSpoiled) continue;
    std::vector<double> extremes(2 * outline.listed.size(), -INFINITY);
    for (size_t step = 0; step < outline.steps.size(); ++step) {
      const double time_us = own.regions_us[sample * outline.steps.size() + step];
      extremes[2 * outline.steps[step].listed] = time_us;
      extremes[2 * outline.steps[step].listed + 1] = -time_us;
    }
    extremes = world.max(std::move(extremes));
    for (size_t i = 0; i < times_us.size(); ++i) times_us[i].push_back(std::abs(extremes[i]));
  }
  std::vector<StepResult> results;
  for (size_t i = 0; 2 * i < times_us.size(); ++i) {
    StepResult& step = results.emplace_back(outline.listed[i]);
    step.time_us = median(times_us[2 * i]);
    step.shortest_us = median(times_us[2 * i + 1]);
  }
  return results;
}

}  // namespace ringside
