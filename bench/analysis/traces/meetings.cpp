#include "bench/analysis/traces/meetings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/analysis/cluster/verdict.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

using Kernels = std::vector<const TracedUse*>;

struct Candidate {
  int size = 0;
  Meetings meetings;
};

bool is_transfer(const TracedCall& call) { return call.call && call.call->op == Op::SendRecv; }

// For each rank, the lowest that sends and receives join it to: the ranks of one pipeline.
std::vector<int> chains_of(const std::vector<Trace>& traces) {
  std::vector<int> leaders(traces[0].world_size);
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](int rank) {
    while (leaders[rank] != rank) rank = leaders[rank] = leaders[leaders[rank]];
    return rank;
  };
  for (const Trace& trace : traces) {
    for (const TracedCall& call : trace.calls) {
      if (!call.call || !call.group || !is_transfer(call)) continue;
      const TracedGroup& group = trace.groups[*call.group];
      if (group.members.empty() && group.size < trace.world_size) continue;
      const int peer = group.members.empty() ? call.call->root : group.members[call.call->root];
      const auto [low, high] = std::minmax({leader_of(trace.rank), leader_of(peer)});
      leaders[high] = low;
    }
  }
  for (size_t rank = 0; rank < leaders.size(); ++rank) leaders[rank] = leader_of(static_cast<int>(rank));
  return leaders;
}

// By a name for each group. Where no kernel names its group, all are taken as one.
std::map<std::string, Candidate> kernels_by_group(const std::vector<Trace>& traces) {
  const bool names_groups = std::ranges::any_of(traces, [](const Trace& trace) {
    return std::ranges::any_of(trace.kernels,
                               [&](const TracedUse& use) { return trace.calls[use.call].group.has_value(); });
  });
  std::map<std::string, Candidate> groups;
  for (const Trace& trace : traces) {
    std::map<std::optional<size_t>, Kernels> own;
    for (const TracedUse& kernel : trace.kernels) {
      const TracedCall& call = trace.calls[kernel.call];
      if (!names_groups || (call.group && !is_transfer(call))) own[call.group].push_back(&kernel);
    }
    for (auto& [number, kernels] : own) {
      const TracedGroup group = number ? trace.groups[*number] : TracedGroup{.size = trace.world_size};
      if (group.members.empty() && group.size < trace.world_size && group.name.empty()) continue;
      const std::string first = group.members.empty() ? "" : fmt::format(" from rank {}", group.members[0]);
      Candidate& candidate =
          groups[number ? fmt::format("group '{}' of {}{}", group.name, group.size, first) : "the job"];
      candidate.size = number ? group.size : 0;
      candidate.meetings.ranks.push_back(&trace);
      candidate.meetings.kernels.push_back(std::move(kernels));
    }
  }
  return groups;
}

// The parts of an all-to-all may differ from rank to rank.
bool is_same_call(const TracedCall& a, const TracedCall& b) {
  if (a.name != b.name || !a.call || !b.call) return a.name == b.name;
  return a.call->op == Op::AllToAll || a.call->count == b.call->count;
}

// A trace may begin or end a few calls apart from another. This cuts rank `own`'s kernels to those that match
// the shortest list's. A call ends at about one moment on all its ranks, so the right cut is the one at which
// the two ranks' ends differ most evenly. False where no cut has the same calls.
bool cut_to_match(Meetings& group, size_t own, size_t shortest) {
  constexpr size_t kMostExtra = 64;
  Kernels& kernels = group.kernels[own];
  const Kernels& pattern = group.kernels[shortest];
  if (kernels.size() > pattern.size() + std::min(kMostExtra, pattern.size() / 2)) return false;
  std::optional<std::pair<double, size_t>> best;  // how unevenly, and at what shift
  for (size_t shift = 0; shift + pattern.size() <= kernels.size(); ++shift) {
    std::vector<double> gaps;
    for (size_t i = 0; i < pattern.size(); ++i) {
      if (!is_same_call(group.ranks[own]->calls[kernels[shift + i]->call],
                        group.ranks[shortest]->calls[pattern[i]->call]))
        break;
      gaps.push_back(kernels[shift + i]->span.end_us() - pattern[i]->span.end_us());
    }
    if (gaps.size() < pattern.size()) continue;
    const std::pair fit(summarize(std::move(gaps)).stddev, shift);
    best = std::min(best.value_or(fit), fit);
  }
  if (!best) return false;
  kernels.erase(kernels.begin(), kernels.begin() + static_cast<ptrdiff_t>(best->second));
  kernels.resize(pattern.size());
  return true;
}

bool match(Meetings& group) {
  const size_t shortest = std::ranges::min_element(group.kernels, {}, &Kernels::size) - group.kernels.begin();
  for (size_t own = 0; own < group.kernels.size(); ++own) {
    if (own != shortest && !cut_to_match(group, own, shortest)) return false;
  }
  return true;
}

// For each rank and step, its time in the group's kernels. The calls are dealt evenly to the steps.
std::vector<std::vector<double>> times_by_step(const Meetings& group) {
  const size_t calls = group.kernels[0].size();
  const size_t steps = std::min(calls, group.ranks[0]->step_count());
  const double per_step = static_cast<double>(steps) / static_cast<double>(group.ranks[0]->step_count());
  std::vector<std::vector<double>> times(group.ranks.size(), std::vector<double>(steps));
  for (size_t rank = 0; rank < times.size(); ++rank) {
    for (size_t i = 0; i < calls; ++i)
      times[rank][i * steps / calls] += per_step * group.kernels[rank][i]->span.length_us;
  }
  return times;
}

struct Standing {
  double late_us = 0;    // the most in any one group
  double net_us = 0;     // over all its groups, less what it has waited itself
  bool is_sure = false;  // of `late_us`
};

// A rank is as late as its kernels are shorter than the upper quartile's, since most of the ranks may be
// late.
void add_standings(const Meetings& group, std::map<const Trace*, Standing>& standings) {
  const std::vector<std::vector<double>> times = times_by_step(group);
  const size_t ranks = times.size();
  const size_t steps = times[0].size();
  std::vector<std::vector<double>> late(ranks);
  for (size_t step = 0; step < steps; ++step) {
    std::vector<double> sorted;
    for (const std::vector<double>& own : times) sorted.push_back(own[step]);
    std::ranges::sort(sorted);
    for (size_t rank = 0; rank < ranks; ++rank)
      late[rank].push_back(sorted[ranks * 3 / 4] - times[rank][step]);
  }
  double squares = 0;  // of the differences between steps
  std::vector<double> typical;
  for (std::vector<double>& own : late) {
    for (size_t step = 1; step < steps; ++step) squares += std::pow(own[step] - own[step - 1], 2);
    std::ranges::sort(own);
    typical.push_back(own[(steps - 1) / 2]);
  }
  // Chance alone makes some rank the latest, and the more so the more there are.
  const double noise = steps == 1 ? 0 : std::sqrt(squares / static_cast<double>(2 * ranks * (steps - 1)));
  const double by_chance = noise * (1 + (2 + std::sqrt(2 * std::log(ranks))) / std::sqrt(steps));
  const double latest_us = std::ranges::max(typical);
  for (size_t rank = 0; rank < ranks; ++rank) {
    Standing& standing = standings[group.ranks[rank]];
    // Ranks that are late together have not waited for each other.
    const double waited_us = typical[rank] > latest_us / 2 ? 0 : latest_us - std::max(0.0, typical[rank]);
    standing.net_us += std::max(0.0, typical[rank]) - waited_us;
    if (typical[rank] <= standing.late_us) continue;
    standing.late_us = typical[rank];
    standing.is_sure = steps > 1 && typical[rank] > by_chance;
  }
}

}  // namespace

std::vector<Meetings> find_meetings(const std::vector<Trace>& traces, std::vector<std::string>& not_judged) {
  const std::vector<int> chains = chains_of(traces);
  std::vector<Meetings> found;
  std::vector<std::string> across_stages;
  std::vector<std::string> unmatched;
  for (auto& [name, candidate] : kernels_by_group(traces)) {
    Meetings& group = candidate.meetings;
    if (group.ranks.size() < 2) continue;
    std::set<int> its_chains;
    for (const Trace* trace : group.ranks) its_chains.insert(chains[trace->rank]);
    if (its_chains.size() < group.ranks.size()) {
      across_stages.push_back(name);
    } else if (!match(group)) {
      unmatched.push_back(name);
    } else {
      group.has_every_rank = std::ssize(group.ranks) == candidate.size;
      found.push_back(std::move(group));
    }
  }
  if (!across_stages.empty())
    not_judged.push_back(
        "ranks that send to each other, as a pipeline's stages do, may be meant to come at different times "
        "in " +
        some_of(across_stages, 3));
  if (!unmatched.empty()) not_judged.push_back("the ranks' calls do not match in " + some_of(unmatched, 3));
  return found;
}

std::vector<LateRank> find_late_ranks(const std::vector<Meetings>& groups) {
  std::map<const Trace*, Standing> standings;
  for (const Meetings& group : groups) add_standings(group, standings);
  std::vector<LateRank> late;
  for (const auto& [trace, standing] : standings) {
    if (standing.net_us > standing.late_us / 2 && standing.late_us > 0)
      late.push_back({trace, std::min(standing.late_us, standing.net_us), standing.is_sure});
  }
  return late;
}

}  // namespace ringside
