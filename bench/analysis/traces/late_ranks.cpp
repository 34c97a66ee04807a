#include "bench/analysis/traces/late_ranks.hpp"

#include <cmath>

#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

using Table = std::vector<std::vector<double>>;  // by rank, and then by call or by step

// Each rank's time in a group's kernels, with the calls dealt evenly into `parts`.
Table times_of(const Meetings& group, size_t parts) {
  Table times(group.ranks.size(), std::vector<double>(parts));
  for (size_t rank = 0; rank < times.size(); ++rank) {
    for (size_t call = 0; call < group.calls(); ++call)
      times[rank][call * parts / group.calls()] += group.kernels[rank][call]->span.length_us;
  }
  return times;
}

// A group may have fewer calls than the job has steps.
size_t steps_of(const Meetings& group) { return std::min(group.calls(), group.steps()); }

struct Waiting {
  std::vector<double> exposed_us;  // by rank, over all the calls
  double exposed_share = 0;
};

Waiting waiting_in(const Meetings& group) {
  Waiting waiting{std::vector<double>(group.ranks.size())};
  double all_us = 0;
  double exposed_us = 0;
  for (size_t call = 0; call < group.calls(); ++call) {
    const double shortest_us = group.shortest(call).span.length_us;
    for (size_t rank = 0; rank < group.ranks.size(); ++rank) {
      const TracedUse& kernel = *group.kernels[rank][call];
      const double waited_us = kernel.span.length_us - shortest_us;
      const double bare_us = std::min<double>(waited_us, kernel.exposed_us);
      waiting.exposed_us[rank] += bare_us;
      all_us += waited_us;
      exposed_us += bare_us;
    }
  }
  if (all_us > 0) waiting.exposed_share = exposed_us / all_us;
  return waiting;
}

// How much shorter each rank's kernels are than the upper quartile's, in more than half of the steps.
std::vector<double> lateness_in(const Meetings& group) {
  const size_t steps = steps_of(group);
  const Table times = times_of(group, steps);
  Table late(times.size());
  for (size_t step = 0; step < steps; ++step) {
    std::vector<double> sorted;
    for (const std::vector<double>& own : times) sorted.push_back(own[step]);
    std::ranges::sort(sorted);
    for (size_t rank = 0; rank < times.size(); ++rank)
      late[rank].push_back(sorted[times.size() * 3 / 4] - times[rank][step]);
  }
  std::vector<double> typical;
  for (const std::vector<double>& own : late) typical.push_back(std::max(0.0, lower_median(own)));
  return typical;
}

// The variance of one rank's time in a step, against the other ranks', from how each part of a step differs
// from the same part of the next. It needs two steps.
double variance_of(const Table& times, size_t steps) {
  const size_t parts = times[0].size() / steps;
  const auto ranks = static_cast<double>(times.size());
  double squares = 0;
  for (size_t part = parts; part < parts * steps; ++part) {
    double sum = 0;
    for (const std::vector<double>& own : times) {
      sum += own[part] - own[part - parts];
      squares += std::pow(own[part] - own[part - parts], 2);
    }
    squares -= sum * sum / ranks;
  }
  return std::max(0.0, squares) / (2 * (ranks - 1) * static_cast<double>(steps - 1));
}

// A small group over a few steps says little of its own noise, so groups of one kind share theirs.
class Noise {
 public:
  explicit Noise(const std::vector<Meetings>& groups) {
    std::set<const Trace*> ranks;
    for (const Meetings& group : groups) {
      ranks.insert(group.ranks.begin(), group.ranks.end());
      const size_t steps = steps_of(group);
      if (steps < 2) continue;
      // Single calls give the steadier figure, and whole steps show what lasts through many calls.
      Kind& kind = kinds_[kind_of(group)];
      kind.variances += std::max(variance_of(times_of(group, group.calls()), steps),
                                 variance_of(times_of(group, steps), steps));
      ++kind.groups;
    }
    // The largest of n normal values is about sqrt(2 ln n) deviations, and one more makes it rare.
    deviations_ = 1 + std::sqrt(2 * std::log(static_cast<double>(std::max<size_t>(2, ranks.size()))));
  }

  // How late some rank of a balanced job may seem in this group.
  [[nodiscard]] double lateness_by_chance(const Meetings& group) const {
    constexpr double kUpperQuartile = 0.67;  // in deviations
    const auto kind = kinds_.find(kind_of(group));
    if (kind == kinds_.end()) return INFINITY;
    const double noise = std::sqrt(kind->second.variances / kind->second.groups);
    return noise * (kUpperQuartile + deviations_ * std::sqrt(2 / static_cast<double>(steps_of(group))));
  }

 private:
  struct Kind {
    double variances = 0;
    int groups = 0;
  };

  static std::pair<size_t, size_t> kind_of(const Meetings& group) {
    return {group.ranks.size(), group.calls()};
  }

  std::map<std::pair<size_t, size_t>, Kind> kinds_;
  double deviations_ = 0;
};

}  // namespace

TimeByRank waiting_times(const std::vector<Meetings>& groups) {
  TimeByRank times;
  for (const Meetings& group : groups) {
    const Waiting waiting = waiting_in(group);
    for (size_t rank = 0; rank < group.ranks.size(); ++rank)
      times[group.ranks[rank]] += waiting.exposed_us[rank] / static_cast<double>(group.steps());
  }
  return times;
}

std::vector<LateRank> find_late_ranks(const std::vector<Meetings>& groups, const TimeByRank& held_us) {
  const Noise noise(groups);
  std::map<const Trace*, LateRank> latest;  // each rank in the group where it is latest
  TimeByRank lost_us = held_us;
  for (const Meetings& group : groups) {
    const std::vector<double> lateness = lateness_in(group);
    const double most_us = std::ranges::max(lateness);
    const double per_step = static_cast<double>(steps_of(group)) / static_cast<double>(group.steps());
    const double weight = per_step * waiting_in(group).exposed_share;
    for (size_t rank = 0; rank < lateness.size(); ++rank) {
      const Trace* trace = group.ranks[rank];
      // Ranks that are late together have not waited for each other.
      if (lateness[rank] <= most_us / 2) lost_us[trace] += weight * (most_us - lateness[rank]);
      if (weight * lateness[rank] > latest[trace].late_us)
        latest[trace] = {trace, weight * lateness[rank],
                         !group.may_be_pipeline && lateness[rank] > noise.lateness_by_chance(group)};
    }
  }
  std::vector<LateRank> late;
  for (const auto& [trace, rank] : latest) {
    if (lost_us[trace] < rank.late_us / 2) late.push_back(rank);
  }
  return late;
}

}  // namespace ringside
