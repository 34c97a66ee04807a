#include "bench/analysis/replay/logged_job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/model/secrets.hpp"
#include "bench/ops/collective/collective.hpp"

namespace ringside {
namespace {

// The ranks of a communicator, and how far apart they lie.
struct Layout {
  int ranks = 0;
  int stride = 1;

  bool operator<(const Layout& other) const {
    return std::tie(ranks, stride) < std::tie(other.ranks, other.stride);
  }
};

// The layout of groups that have this communicator among them, if the log shows one.
std::optional<Layout> layout_of(size_t communicator, const LoggedHandle& handle, const JobRanks& job) {
  const int size = handle.ranks;
  if (size == job.world_size || size == 1) return Layout{size};
  std::vector<int> members = handle.members;
  if (job.has_every_rank() && job.communicators[communicator].complete)
    members = job.members_of(communicator);
  if (members.size() < 2) return {};
  std::ranges::sort(members);
  const int stride = members[1] - members[0];
  const auto out_of_step = [&](int rank, int next) { return next - rank != stride; };
  if (stride == 0 || std::ranges::adjacent_find(members, out_of_step) != members.end()) return {};
  const int64_t round = int64_t{size} * stride;
  if (members[0] % round >= stride || (stride > 1 && job.world_size % round != 0)) return {};
  return Layout{size, stride};
}

// "3 lines from 2 hosts (a, b), the first at job.log:7".
std::string extent_text(const LogAlert& alert, const JobLog& log) {
  constexpr size_t kMostNamed = 4;
  std::vector<std::string_view> names(alert.hosts.begin(), alert.hosts.end());
  if (names.size() > kMostNamed) {
    names.resize(kMostNamed);
    names.emplace_back("...");
  }
  const std::string hosts = names.size() < 2
                                ? fmt::to_string(fmt::join(names, ""))
                                : fmt::format("{} hosts ({})", alert.hosts.size(), fmt::join(names, ", "));
  return fmt::format("{}{}{}, the first at {}", counted(alert.lines, "line"), hosts.empty() ? "" : " from ",
                     hosts, log.text_of(alert.first));
}

void add_alerts(std::vector<std::string>& notes, const JobLog& log) {
  if (log.sockets.lines > 0)
    notes.push_back("NCCL's network is TCP sockets, not RDMA: " + extent_text(log.sockets, log));
  for (const LogAlert& alert : log.warnings)
    notes.push_back(fmt::format("NCCL WARN in {}: {}", extent_text(alert, log), without_secrets(alert.text)));
  if (log.other_warnings.lines > 0)
    notes.push_back("NCCL WARN of other kinds in " + extent_text(log.other_warnings, log));
}

void add_notes(JobProfile& profile, const JobLog& log, const JobRanks& job,
               const std::set<int>& unplaced_sizes) {
  std::vector<std::string>& notes = profile.notes;
  notes = log.notes;
  add_alerts(notes, log);
  if (log.torn_lines > 0) {
    notes.push_back(fmt::format("{} torn line{} left out, the first at {}", log.torn_lines,
                                log.torn_lines == 1 ? " is" : "s are", log.text_of(log.first_torn)));
  }
  const auto note_calls = [&](std::string_view treatment, int64_t calls, std::string_view what) {
    if (calls > 0) notes.push_back(fmt::format("{}: {} x {}", treatment, calls, what));
  };
  note_calls("counted as whole", log.partial_exchanges, "an all_to_all that has lost lines");
  for (const auto& [name, calls] : log.unknown)
    note_calls("left out, since Ringside lacks the call or its type", calls, name);
  note_calls("taken as sums", log.own_reductions, "a reduction that the job made for itself");
  note_calls("weighted as even all_to_all calls of the same bytes", log.uneven_exchanges,
             "an uneven exchange");
  if (profile.logged_ranks < profile.ranks)
    notes.emplace_back("the ranks that are not in the log are taken to make the same calls");
  if (job.repeated_handle) {
    notes.push_back(
        fmt::format("warning: a rank makes one communicator again at {}; the counts are wrong if that is a "
                    "copy of a log, or another process with the same host name and pid",
                    log.text_of(log.handles[*job.repeated_handle].first)));
  }
  if (std::ranges::count(log.handles, job.world_size, &LoggedHandle::ranks) == 0)
    notes.emplace_back("no communicator has all the ranks; check that the logs are of one run");
  if (std::ranges::any_of(log.handles,
                          [](const LoggedHandle& handle) { return !handle.rank && !handle.introduced; })) {
    notes.emplace_back(
        "INIT lines are missing, so the ranks are told apart by their processes, [device] and calls; "
        "NCCL_DEBUG_SUBSYS=INIT,COLL records them");
  }
  for (const int size : unplaced_sizes) {
    notes.push_back(
        fmt::format("communicators of {0} ranks run as block:{0}, since the log shows neither a block nor a "
                    "stride for them",
                    size));
  }
}

}  // namespace

JobProfile profile_of(const JobLog& log, const JobRanks& job) {
  using Key = std::pair<Layout, LoggedCall>;
  std::map<Key, int64_t> totals;
  std::vector<std::optional<Layout>> layouts;
  for (size_t i = 0; i < job.communicators.size(); ++i)
    layouts.push_back(layout_of(i, log.handles[job.communicators[i].handles[0]], job));
  std::set<int> calling_ranks;
  std::set<int> unplaced_sizes;
  for (size_t i = 0; i < log.handles.size(); ++i) {
    const LoggedHandle& handle = log.handles[i];
    if (handle.tally.empty()) continue;
    calling_ranks.insert(job.rank_of[i]);
    const std::optional<Layout> layout = layouts[job.communicator_of[i]];
    if (!layout || job.world_size % handle.ranks != 0) unplaced_sizes.insert(handle.ranks);
    // A send and a receive of one size are taken to be an exchange, which is one call.
    std::map<LoggedCall, int64_t> own;
    for (const auto& [logged, calls] : handle.tally) {
      LoggedCall call = logged;
      call.receives = false;
      own[call] = std::max(own[call], calls);
    }
    for (const auto& [logged, calls] : own) {
      LoggedCall call = logged;
      if (job.world_size % handle.ranks != 0) call.root = 0;  // the last block is a smaller one
      totals[{layout.value_or(Layout{handle.ranks}), call}] += calls;
    }
    if (totals.size() > kMostDistinctCalls) refuse_distinct_calls();
  }

  JobProfile profile{job.world_size, static_cast<int>(calling_ranks.size())};
  for (const auto& [key, calls] : totals) {
    const auto& [layout, call] = key;
    const int size = layout.ranks;
    Case c{
        .ranks = size,
        .op = call.op,
        .count = call.count,
        .dtype = call.dtype,
        .own = CollectiveParams{.reduce_op = call.reduce_op, .root = call.root, .in_place = call.in_place}};
    c.group = Grouping::of(size, layout.stride, job.world_size);
    c.calls = static_cast<double>(calls) / profile.logged_ranks;
    profile.calls.push_back({c, extent_of(c, size).size_bytes});
  }
  std::ranges::stable_sort(profile.calls, std::greater(), &ProfiledCall::total_bytes);
  add_notes(profile, log, job, unplaced_sizes);
  return profile;
}

}  // namespace ringside
