#include "bench/measure/figures.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

// The whole call, or one phase of it.
struct Part {
  std::optional<size_t> phase;

  [[nodiscard]] double time_us(const Sample& sample) const {
    return phase ? sample.phase_us[*phase] : sample.time_us;
  }
  [[nodiscard]] int64_t start_ns(const Sample& sample) const { return sample.start_ns[phase.value_or(0)]; }
};

class Figures {
 public:
  explicit Figures(const Gathered& gathered) : gathered_(gathered), everyone_(gathered.ranks.size()) {
    std::iota(everyone_.begin(), everyone_.end(), 0);
    for (size_t i = 0; i < gathered.ranks[0].samples.size(); ++i) {
      if (std::none_of(everyone_.begin(), everyone_.end(), [&](int rank) { return sample(rank, i).spoiled; }))
        kept_.push_back(i);
    }
  }

  [[nodiscard]] size_t kept() const { return kept_.size(); }

  // A sample is the longest time among the ranks.
  [[nodiscard]] Summary time_us(const std::vector<int>& ranks, Part part) const {
    std::vector<double> longest(kept_.size());
    for (const int rank : ranks) {
      for (size_t i = 0; i < kept_.size(); ++i)
        longest[i] = std::max(longest[i], part.time_us(sample(rank, kept_[i])));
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
  [[nodiscard]] const Sample& sample(int rank, size_t index) const {
    return gathered_.ranks[rank].samples[index];
  }

  // On rank 0's clock. The ranks of a host share one offset, so that its error cancels between them.
  [[nodiscard]] std::optional<int64_t> start_ns(int rank, size_t index, Part part) const {
    const int64_t own_ns = part.start_ns(sample(rank, index));
    if (own_ns == 0) return {};
    return gathered_.facts[gathered_.facts[rank].host].clock.on_rank_0s_clock(own_ns);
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

  const Gathered& gathered_;
  std::vector<int> everyone_;
  std::vector<size_t> kept_;
};

double gb_s(double bytes, const Summary& time_us) {
  return time_us.p50 == 0 ? 0 : bytes / time_us.p50 / 1000;
}

// With several teams, the case has the lowest of their rates over its own time, and the sum of their bytes.
void add_teams(CaseResult& result, const Gathered& gathered, const Figures& figures, const Summary& time_us) {
  std::map<int, std::vector<int>> teams;
  for (size_t rank = 0; rank < gathered.facts.size(); ++rank)
    teams[gathered.facts[rank].team].push_back(static_cast<int>(rank));
  for (const auto& [leader, members] : teams) {
    const Volume& volume = gathered.facts[leader].volume;
    const Summary own_us = figures.time_us(members, {});
    result.groups.push_back({members, volume.size_bytes, own_us, gb_s(volume.algorithm_bytes, own_us),
                             gb_s(volume.bus_bytes, own_us)});
    if (members.size() > 1 || teams.size() == gathered.facts.size()) {  // a lone rank has no links
      result.algbw_gb_s =
          std::min(result.algbw_gb_s.value_or(INFINITY), gb_s(volume.algorithm_bytes, time_us));
      result.busbw_gb_s = std::min(result.busbw_gb_s.value_or(INFINITY), gb_s(volume.bus_bytes, time_us));
    }
    result.link_bytes = result.link_bytes.value_or(0) + gathered.facts[leader].link_bytes;
    if (volume.imbalance > 0) result.imbalance = std::max(result.imbalance.value_or(0), volume.imbalance);
  }
  if (field_text(result.params, "group") == "all") result.groups.clear();
}

// Two hosts' errors may add up.
std::optional<double> clock_error_us(const Gathered& gathered) {
  std::map<int, int64_t> by_host;
  for (const RankFacts& facts : gathered.facts)
    by_host.try_emplace(facts.host, std::max(facts.clock.before.error_ns, facts.clock.after.error_ns));
  if (by_host.size() < 2) return {};
  std::vector<int64_t> errors_ns;
  for (const auto& entry : by_host) errors_ns.push_back(entry.second);
  std::sort(errors_ns.rbegin(), errors_ns.rend());
  return static_cast<double>(errors_ns[0] + errors_ns[1]) / 1000;
}

Fields bytes_of(const Gathered& gathered, size_t phase) {
  const auto total = [&](int64_t PhaseBytes::*kind) {
    int64_t sum = 0;
    for (size_t rank = 0; rank < gathered.facts.size(); ++rank) {
      if (gathered.facts[rank].team == static_cast<int>(rank))
        sum += gathered.facts[rank].volume.phases[phase].*kind;
    }
    return sum;
  };
  return {{"selected", total(&PhaseBytes::selected)},
          {"deduplicated", total(&PhaseBytes::deduplicated)},
          {"own_rank", total(&PhaseBytes::own_rank)},
          {"same_host", total(&PhaseBytes::same_host)},
          {"other_hosts", total(&PhaseBytes::other_hosts)}};
}

std::vector<KernelResult> kernels_of(const Gathered& gathered, std::span<const char* const> phases,
                                     size_t calls_per_sample) {
  RankSamples merged;
  size_t calls = 0;
  for (const RankSamples& rank : gathered.ranks) {
    calls += calls_per_sample * std::count_if(rank.samples.begin(), rank.samples.end(),
                                              [](const Sample& s) { return !s.spoiled; });
    for (const KernelTimes& kernel : rank.kernels) {
      std::vector<float>& times = merged.times_of(kernel.name, kernel.key);
      times.insert(times.end(), kernel.times_us.begin(), kernel.times_us.end());
    }
  }
  std::vector<KernelResult> results;
  for (size_t phase = 0; phase < phases.size(); ++phase) {
    for (const auto& [name, key, times] : merged.kernels) {
      if (key.phase != phase) continue;
      results.push_back({name, phases[phase], std::ssize(times),
                         static_cast<double>(times.size()) / static_cast<double>(calls), key.grid, key.block,
                         summarize({times.begin(), times.end()})});
    }
  }
  return results;
}

}  // namespace

Gathered gather_samples(World& world, const RankFacts& facts, const RankSamples& own) {
  struct Heading {
    KernelKey key;
    size_t name_length;
    size_t launches;
  };
  std::vector<Heading> own_headings;
  std::string own_names;
  std::vector<float> own_times;
  for (const auto& [name, key, times] : own.kernels) {
    own_headings.push_back({key, name.size(), times.size()});
    own_names += name;
    own_times.insert(own_times.end(), times.begin(), times.end());
  }
  const auto all_facts = world.gather(std::vector{facts});
  auto samples = world.gather(own.samples);
  const auto headings = world.gather(own_headings);
  const auto names = world.gather(own_names);
  const auto times = world.gather(own_times);

  Gathered gathered;
  for (size_t rank = 0; rank < samples.size(); ++rank) {
    gathered.facts.push_back(all_facts[rank][0]);
    RankSamples& received = gathered.ranks.emplace_back();
    received.samples = std::move(samples[rank]);
    const char* name = names[rank].data();
    const float* time = times[rank].data();
    for (const Heading& heading : headings[rank]) {
      received.kernels.push_back({{name, heading.name_length}, heading.key, {time, time + heading.launches}});
      name += heading.name_length;
      time += heading.launches;
    }
  }
  return gathered;
}

void add_figures(CaseResult& result, const Gathered& gathered, std::span<const char* const> phases,
                 size_t calls_per_sample) {
  const Figures figures(gathered);
  result.samples = static_cast<int64_t>(figures.kept());
  result.spoiled_samples = std::ssize(gathered.ranks[0].samples) - result.samples;
  PhaseResult whole = figures.result_of({});
  result.time_us = whole.time_us;
  result.rank_mean_us = whole.rank_mean_us;
  result.skew_us = whole.skew_us;
  result.ranks = std::move(whole.ranks);
  if (result.skew_us) result.clock_error_us = clock_error_us(gathered);
  result.late_rank = find_late_rank(result);
  for (size_t phase = 0; phases.size() > 1 && phase < phases.size(); ++phase) {
    PhaseResult& added = result.phases.emplace_back(figures.result_of({phase}));
    added.name = phases[phase];
    added.bytes = bytes_of(gathered, phase);
  }
  add_teams(result, gathered, figures, whole.time_us);
  result.kernels = kernels_of(gathered, phases, calls_per_sample);
}

}  // namespace ringside
