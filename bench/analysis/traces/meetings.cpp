#include "bench/analysis/traces/meetings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "bench/analysis/cluster/verdict.hpp"
#include "bench/analysis/statistics.hpp"
#include "bench/ops/op.hpp"

namespace ringside {
namespace {

using Kernels = std::vector<const TracedUse*>;

struct Candidate {
  int size = 0;
  Meetings meetings;
};

bool is_transfer(const TracedCall& call) { return call.name == name_of(Op::SendRecv); }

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
      if (!call.call || !call.group || !call.has_peer) continue;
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
      group.name = name;
      const auto sends = [&](const TracedUse* kernel) {
        return is_transfer(group.ranks[0]->calls[kernel->call]);
      };
      group.may_be_pipeline = std::ranges::any_of(group.kernels[0], sends);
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

}  // namespace ringside
