#include "bench/analysis/matching.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>
#include <unordered_map>

#include "bench/analysis/gpu_sharing.hpp"

namespace ringside {
namespace {

std::string match_key(const CaseHistory& history, const CompareOptions& options) {
  if (!options.side_by_side) return history.id();
  std::vector<std::string> axes = options.ignored_axes;
  axes.emplace_back("timer");
  const auto* size_bytes = std::get_if<int64_t>(find_field(history.results.front()->params, "size_bytes"));
  if (size_bytes == nullptr || std::count(axes.begin(), axes.end(), "ranks") == 0)
    return id_without(history.id(), axes);
  // A size is rounded to suit the rank count, so here it need only agree to about 0.1%.
  axes.emplace_back("size");
  return fmt::format("{}/{}", id_without(history.id(), axes), std::round(256 * std::log2(*size_bytes)));
}

[[noreturn]] void refuse(const std::string& why) {
  throw InputError(fmt::format("cannot gate: {}; --side-by-side compares them without gating", why));
}

void require_one_method(const Match& match) {
  std::set<std::string> methods;
  for (const CaseHistory* history : {match.baseline, match.candidate}) {
    for (const CaseResult* result : history->timed) {
      const std::string source = field_text(result->resolved, "source");
      methods.insert(fmt::format("{} with the {} timer", source.empty() ? "ringside" : source,
                                 result->timer ? name_of(*result->timer) : "unknown"));
    }
  }
  if (methods.size() > 1) {
    refuse(fmt::format("{} was measured by {}", match.baseline->id(), fmt::join(methods, " and by ")));
  }
}

}  // namespace

std::vector<Match> match_cases(std::span<const CaseHistory> baseline, std::span<const CaseHistory> candidate,
                               const CompareOptions& options) {
  std::unordered_map<std::string, std::vector<size_t>> by_key;
  for (size_t i = 0; i < candidate.size(); ++i) by_key[match_key(candidate[i], options)].push_back(i);
  std::vector<Match> matches;
  std::vector<bool> met(candidate.size());
  for (const CaseHistory& history : baseline) {
    const std::vector<size_t>& partners = by_key[match_key(history, options)];
    if (partners.empty()) matches.push_back({&history, nullptr});
    for (const size_t i : partners) {
      matches.push_back({&history, &candidate[i]});
      met[i] = true;
    }
  }
  if (options.side_by_side && !baseline.empty() && !met.empty() &&
      std::count(met.begin(), met.end(), true) == 0) {
    throw InputError(
        fmt::format("no case is on both sides: the baseline begins with {}, and the candidate with {}; "
                    "--ignore leaves axes out of the match, but latency never meets throughput",
                    baseline.front().id(), candidate.front().id()));
  }
  for (size_t i = 0; i < candidate.size(); ++i) {
    if (!met[i]) matches.push_back({nullptr, &candidate[i]});
  }
  return matches;
}

void require_like_for_like(const LaunchSet& baseline, const LaunchSet& candidate,
                           std::span<const Match> matches) {
  GpuSharing sharing;
  sharing.add(baseline);
  sharing.add(candidate);
  if (!sharing.conflict().empty()) refuse(sharing.conflict());

  // A timer that was asked for is part of the id, so a change of it leaves a case unmatched on each side.
  const std::array<std::string, 1> timer{"timer"};
  std::unordered_map<std::string, const CaseHistory*> unmatched;
  for (const Match& match : matches) {
    if (match.baseline == nullptr) {
      const auto twin = unmatched.find(id_without(match.candidate->id(), timer));
      if (twin == unmatched.end()) continue;
      refuse(fmt::format("{} and {} differ in their timer", twin->second->id(), match.candidate->id()));
    }
    if (match.candidate == nullptr) {
      unmatched.emplace(id_without(match.baseline->id(), timer), match.baseline);
    } else {
      require_one_method(match);
    }
  }
}

}  // namespace ringside
