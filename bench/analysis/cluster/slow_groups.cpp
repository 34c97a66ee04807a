// Finds the slow ones among groups that ran side by side.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/analysis/cluster/run_facts.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

constexpr double kBlindSpot = 0.15;  // how much more than the threshold the scatter of groups may hide
constexpr double kGrossGroupLoss = 0.5;

using Groups = std::vector<const GroupResult*>;

// One group, over the cases in which it was compared with others.
struct Record {
  std::vector<double> losses;  // in the cases where it was slow
  size_t cases = 0;
  std::map<int64_t, bool> slow_by_size;

  // A slow link shows only in large messages, which may be a small part of a sweep.
  [[nodiscard]] bool is_slow_in_largest(size_t sizes) const {
    return slow_by_size.size() >= sizes &&
           std::all_of(slow_by_size.rbegin(), std::next(slow_by_size.rbegin(), static_cast<ptrdiff_t>(sizes)),
                       [](const auto& entry) { return entry.second; });
  }
};

class GroupJudge {
 public:
  GroupJudge(const RunInfo& run, double slow_share)
      : places_(places_of_ranks(run)), spans_hosts_(run.hosts.size() > 1), slow_share_(slow_share) {}

  // Groups are alike where they have as many ranks, hosts and bytes. A lone rank on the only host has no
  // links.
  void add(const CaseResult& result) {
    std::map<std::tuple<size_t, size_t, int64_t>, Groups> by_shape;
    for (const GroupResult& group : result.loaded_groups()) {
      if (group.ranks.size() > (spans_hosts_ ? 0U : 1U) && group.time_us.p50 > 0)
        by_shape[{group.ranks.size(), hosts_of(group.ranks).size(), group.size_bytes}].push_back(&group);
    }
    for (const auto& [shape, groups] : by_shape) {
      if (groups.size() > 1) {
        compare(result, groups);
      } else if (result.groups.size() > 1) {
        unmatched_.insert(groups[0]->ranks);
      }
    }
  }

  bool add_findings(Diagnosis& diagnosis) {
    for (const auto& [ranks, record] : records_) {
      if (!record.losses.empty()) judge(ranks, record, diagnosis);
    }
    if (!scattered_.empty()) {
      diagnosis.notes.push_back(
          fmt::format("groups differ widely, and none stands out as slow, in {}", some_of(scattered_)));
      if (3 * scattered_.size() >= comparisons_ || largest_scattered_bytes_ == largest_bytes_)
        cast_doubt(diagnosis);
    }
    std::vector<std::string> unmatched;
    for (const std::vector<int>& ranks : unmatched_) unmatched.push_back(suspect_for(ranks).name());
    if (!unmatched.empty()) {
      diagnosis.not_judged.push_back(
          fmt::format("no other group has as many ranks and hosts as that of {}", some_of(unmatched)));
    }
    return comparisons_ > 0;
  }

 private:
  std::vector<std::string> hosts_of(const std::vector<int>& ranks) {
    std::set<std::string> hosts;
    for (const int rank : ranks) hosts.insert(places_[rank].host);
    return {hosts.begin(), hosts.end()};
  }

  // The lower median is a sound group's time even where half of them are slow.
  void compare(const CaseResult& result, const Groups& groups) {
    std::vector<double> times_us;
    std::vector<double> ranges_us;
    for (const GroupResult* group : groups) {
      times_us.push_back(group->time_us.p50);
      ranges_us.push_back(group->time_us.p75 - group->time_us.p25);
    }
    const double typical_us = lower_median(times_us);
    const double sample_noise_us = 3 * lower_median(ranges_us);
    const auto differ_widely = [&](double fast_us, double slow_us) {
      return 1 - fast_us / slow_us > slow_share_ + kBlindSpot && slow_us - fast_us > sample_noise_us;
    };
    bool scattered = differ_widely(std::ranges::min(times_us), typical_us);
    for (double& time_us : times_us) time_us = std::abs(time_us - typical_us);
    const double noise_us = std::max(8 * lower_median(times_us), sample_noise_us);
    const int64_t bytes = groups[0]->size_bytes;
    for (const GroupResult* group : groups) {
      const double loss = 1 - typical_us / group->time_us.p50;
      const bool slow = loss > slow_share_ && group->time_us.p50 - typical_us > noise_us;
      Record& record = records_[group->ranks];
      ++record.cases;
      record.slow_by_size[bytes] |= slow;
      if (slow) record.losses.push_back(loss);
      scattered |= !slow && differ_widely(typical_us, group->time_us.p50);
    }
    ++comparisons_;
    largest_bytes_ = std::max(largest_bytes_, bytes);
    if (!scattered) return;
    scattered_.push_back(result.id);
    largest_scattered_bytes_ = std::max(largest_scattered_bytes_, bytes);
  }

  Suspect suspect_for(const std::vector<int>& ranks) {
    const std::vector<std::string> hosts = hosts_of(ranks);
    if (hosts.size() == 1 && spans_hosts_) return {SuspectKind::Host, {{hosts[0]}}};
    const int rail = places_[ranks[0]].local_rank;
    const bool on_rail =
        std::ranges::all_of(ranks, [&](int rank) { return places_[rank].local_rank == rail; });
    const bool whole_rail = std::ranges::count(places_, rail, [](const auto& entry) {
                              return entry.second.local_rank;
                            }) == std::ssize(ranks);
    if (rail >= 0 && on_rail && whole_rail) return rail_suspect(rail);
    std::vector<std::string> names;
    for (const int rank : ranks) names.push_back(std::to_string(rank));
    return {.kind = SuspectKind::Groups, .title = "ranks " + some_of(names), .groups = {hosts}};
  }

  void judge(const std::vector<int>& ranks, const Record& record, Diagnosis& diagnosis) {
    Suspect suspect = suspect_for(ranks);
    const double loss = median(record.losses);
    std::string text = fmt::format("its group is {:.0f}% below the other groups' rate in {} of {} cases",
                                   100 * loss, record.losses.size(), record.cases);
    if (3 * record.losses.size() < record.cases && !record.is_slow_in_largest(2)) {
      diagnosis.notes.push_back(fmt::format("{}: {}", suspect.name(), text));
      if (record.is_slow_in_largest(1) || std::ranges::max(record.losses) > kGrossGroupLoss)
        cast_doubt(diagnosis);
      return;
    }
    if (suspect.ends.empty()) text += "; one slow member slows a group, and 'ringside links' tells which";
    suspect.strength = loss * static_cast<double>(record.losses.size());
    suspect.evidence.push_back(text);
    diagnosis.suspects.push_back(std::move(suspect));
  }

  RankPlaces places_;
  bool spans_hosts_;
  double slow_share_;
  std::map<std::vector<int>, Record> records_;  // by the group's ranks
  std::set<std::vector<int>> unmatched_;
  std::vector<std::string> scattered_;  // the cases whose groups differ, though none of them stands out
  size_t comparisons_ = 0;
  int64_t largest_bytes_ = 0;
  int64_t largest_scattered_bytes_ = -1;
};

}  // namespace

bool find_slow_groups(const Report& report, double slow_share, Diagnosis& diagnosis) {
  GroupJudge judge(report.run, slow_share);
  for (const CaseResult& result : report.cases) judge.add(result);
  return judge.add_findings(diagnosis);
}

}  // namespace ringside
