#include "bench/analysis/replay/logged_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <numeric>

namespace ringside {
namespace {

// Which GPU of which process a handle is on.
struct LoggedSeat {
  size_t process = 0;
  int device = 0;
  int turn = 0;  // among the GPUs of a thread that logs one device for them all

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0 that this generates
  auto operator<=>(const LoggedSeat&) const = default;
};

using Calls = std::map<LoggedCall, int64_t>;

struct Driven {
  int64_t name = 0;  // its rank where the log gives it, and otherwise a number of its own below 0
  std::vector<size_t> handles;
  Calls calls;
};

// Whether at least half of each one's calls are the other's too. A log may be cut off between them.
bool are_alike(const Calls& a, const Calls& b) {
  int64_t shared = 0;
  int64_t in_a = 0;
  int64_t in_b = 0;
  for (const auto& [call, times] : a) {
    in_a += times;
    if (const auto found = b.find(call); found != b.end()) shared += std::min(times, found->second);
  }
  for (const auto& [call, times] : b) in_b += times;
  return 2 * shared >= std::max(in_a, in_b);
}

// The ranks of communicators of that size that each seat seems to hold, in the order of the log.
std::map<LoggedSeat, std::vector<Driven>> ranks_held(const JobLog& log, const std::vector<LoggedSeat>& seats,
                                                     int size) {
  std::map<LoggedSeat, std::vector<Driven>> held;
  std::map<std::pair<LoggedSeat, int64_t>, size_t> positions;
  for (size_t i = 0; i < log.handles.size(); ++i) {
    const LoggedHandle& handle = log.handles[i];
    if (handle.introduced || handle.ranks != size) continue;
    std::vector<Driven>& own = held[seats[i]];
    const int64_t name = handle.rank ? *handle.rank : -1 - static_cast<int64_t>(i);
    const auto [position, fresh] = positions.try_emplace({seats[i], name}, own.size());
    if (fresh) own.push_back({name});
    Driven& driven = own[position->second];
    driven.handles.push_back(i);
    for (const auto& [call, times] : handle.tally)
      driven.calls[{.op = call.op, .dtype = call.dtype, .count = call.count}] += times;
  }
  return held;
}

// No rank may be held twice. Where the log gives no ranks, the handles must be just those of one
// communicator.
bool make_one_communicator(const std::map<LoggedSeat, std::vector<Driven>>& held, int size) {
  std::set<int64_t> names;
  for (const auto& [seat, own] : held) {
    for (const Driven& driven : own) {
      if (!names.insert(driven.name).second || !are_alike(driven.calls, own[0].calls)) return false;
    }
  }
  return names.empty() || *names.begin() >= 0 || std::ssize(names) == size;
}

// By handle. A call's line has its thread's current device, which is the same for all the GPUs that one
// thread drives. INIT lines have the right one. Without them, such a thread shows in the job's largest
// communicator: it holds several of its ranks, and makes the same calls for each.
std::vector<LoggedSeat> seats_of(const JobLog& log, int largest) {
  std::vector<LoggedSeat> seats;
  for (const LoggedHandle& handle : log.handles) seats.push_back({handle.process, handle.device});
  const auto held = ranks_held(log, seats, largest);
  if (!make_one_communicator(held, largest)) return seats;

  // The thread goes round its GPUs in the same order for its smaller communicators.
  std::map<std::pair<LoggedSeat, int>, size_t> turns;
  for (size_t i = 0; i < seats.size(); ++i) {
    const LoggedHandle& handle = log.handles[i];
    const auto own = held.find(seats[i]);
    if (own != held.end() && !handle.introduced && handle.ranks != largest)
      seats[i].turn = static_cast<int>(turns[{own->first, handle.ranks}]++ % own->second.size());
  }
  for (const auto& [seat, own] : held) {
    for (size_t turn = 0; turn < own.size(); ++turn) {
      for (const size_t handle : own[turn].handles) seats[handle].turn = static_cast<int>(turn);
    }
  }
  return seats;
}

// By rank in the first communicator that has them all, and otherwise by host and device, as launchers number
// them.
std::vector<LoggedSeat> seats_in_order(const JobLog& log, const std::vector<LoggedSeat>& seat_of) {
  std::map<LoggedSeat, int> job_rank;
  for (const LoggedSeat& seat : seat_of) job_rank.emplace(seat, INT_MAX);
  for (size_t i = 0; i < log.handles.size(); ++i) {
    const LoggedHandle& handle = log.handles[i];
    int& rank = job_rank[seat_of[i]];
    if (rank == INT_MAX && handle.ranks == std::ssize(job_rank)) rank = handle.rank.value_or(INT_MAX);
  }
  std::vector<LoggedSeat> seats;
  for (const auto& entry : job_rank) seats.push_back(entry.first);
  std::ranges::sort(seats, {}, [&](const LoggedSeat& seat) {
    const LoggedProcess& process = log.processes[seat.process];
    return std::tuple(job_rank[seat], process.host.size(), std::string_view(process.host), seat.device,
                      process.pid, seat.turn);
  });
  return seats;
}

// Handles of one origin are one communicator. Where a rank has several of that origin, they pair off in
// order.
void join_handles(const JobLog& log, JobRanks& job) {
  using Origin = std::tuple<std::optional<size_t>, std::string_view, int>;
  std::map<std::pair<Origin, int>, int> seen_by_rank;
  std::map<std::pair<Origin, int>, size_t> by_turn;
  for (size_t i = 0; i < log.handles.size(); ++i) {
    const LoggedHandle& handle = log.handles[i];
    const auto parent = handle.parent && handle.id.empty()
                            ? std::optional(job.communicator_of[*handle.parent])
                            : std::nullopt;
    const Origin origin(parent, handle.id.empty() ? handle.split : handle.id, handle.ranks);
    const int turn = seen_by_rank[{origin, job.rank_of[i]}]++;
    if (turn > 0 && !handle.id.empty() && handle.split.empty() && !job.repeated_handle)
      job.repeated_handle = i;
    const auto [entry, fresh] = by_turn.try_emplace({origin, turn}, job.communicators.size());
    if (fresh) job.communicators.emplace_back();
    job.communicators[entry->second].handles.push_back(i);
    job.communicator_of.push_back(entry->second);
  }
}

void put_in_order(JobCommunicator& communicator, const JobLog& log, const JobRanks& job) {
  std::vector<size_t>& handles = communicator.handles;
  const auto place = [&](size_t handle) { return log.handles[handle].rank.value_or(job.rank_of[handle]); };
  std::ranges::sort(handles, {}, place);
  communicator.complete = std::ssize(handles) == log.handles[handles[0]].ranks;
  for (size_t i = 0; i < handles.size(); ++i) {
    if (log.handles[handles[i]].rank.value_or(i) != static_cast<int>(i)) communicator.complete = false;
  }
}

// Logs of two runs look like one job whose halves never talk. A part that has every rank of all its
// communicators is a whole job.
void refuse_several_jobs(const JobLog& log, const JobRanks& job) {
  std::vector<size_t> leaders(job.names.size());
  std::iota(leaders.begin(), leaders.end(), size_t{0});
  const auto leader_of = [&](size_t handle) {
    size_t rank = job.rank_of[handle];
    while (leaders[rank] != rank) rank = leaders[rank] = leaders[leaders[rank]];
    return rank;
  };
  for (const JobCommunicator& communicator : job.communicators) {
    for (const size_t handle : communicator.handles)
      leaders[leader_of(handle)] = leader_of(communicator.handles[0]);
  }
  std::map<size_t, size_t> whole_jobs;  // each one's leader, and a handle of it
  for (size_t handle = 0; handle < log.handles.size(); ++handle)
    whole_jobs.emplace(leader_of(handle), handle);
  for (const JobCommunicator& communicator : job.communicators) {
    if (!communicator.complete) whole_jobs.erase(leader_of(communicator.handles[0]));
  }
  if (whole_jobs.size() < 2) return;
  throw InputError(
      "these are the logs of {} jobs that share no communicator, such as at {} and at {}; give "
      "one run's logs, or --ranks {} if they are one job",
      whole_jobs.size(), log.text_of(log.handles[whole_jobs.begin()->second].first),
      log.text_of(log.handles[whole_jobs.rbegin()->second].first), job.names.size());
}

}  // namespace

std::vector<int> JobRanks::members_of(size_t communicator) const {
  std::vector<int> members;
  for (const size_t handle : communicators[communicator].handles) members.push_back(rank_of[handle]);
  return members;
}

JobRanks find_ranks(const JobLog& log, int world_size) {
  int largest = 0;
  for (const LoggedHandle& handle : log.handles) largest = std::max(largest, handle.ranks);
  JobRanks job;
  std::map<LoggedSeat, int> places;
  const std::vector<LoggedSeat> seat_of = seats_of(log, largest);
  for (const LoggedSeat& seat : seats_in_order(log, seat_of)) {
    places.emplace(seat, static_cast<int>(places.size()));
    const LoggedProcess& process = log.processes[seat.process];
    job.names.push_back(fmt::format("{}:{} [{}]", process.host, process.pid, seat.device));
  }
  for (const LoggedSeat& seat : seat_of) job.rank_of.push_back(places[seat]);
  if (world_size > 0 && world_size < largest)
    throw InputError("--ranks: the log has a communicator of {} ranks", largest);
  if (world_size > 0 && world_size < std::ssize(places))
    throw InputError("--ranks: the log is from {} ranks", places.size());
  job.world_size = world_size > 0 ? world_size : std::max(largest, static_cast<int>(places.size()));
  join_handles(log, job);
  for (JobCommunicator& communicator : job.communicators) put_in_order(communicator, log, job);
  if (world_size == 0) refuse_several_jobs(log, job);
  return job;
}

}  // namespace ringside
