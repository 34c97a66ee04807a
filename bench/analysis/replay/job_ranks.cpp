#include "bench/analysis/replay/job_ranks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <numeric>

#include "bench/analysis/replay/seats.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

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
  const auto key = [&](const LoggedSeat& seat) {
    const LoggedProcess& process = log.processes[seat.process];
    return std::tuple(job_rank[seat], process.host.size(), std::string_view(process.host), seat.device,
                      process.pid, seat.turn);
  };
  std::sort(seats.begin(), seats.end(),
            [&](const LoggedSeat& a, const LoggedSeat& b) { return key(a) < key(b); });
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
  std::sort(handles.begin(), handles.end(), [&](size_t a, size_t b) { return place(a) < place(b); });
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
      fmt::format("these are the logs of {} jobs that share no communicator, such as at {} and at {}; give "
                  "one run's logs, or --ranks {} if they are one job",
                  whole_jobs.size(), log.text_of(log.handles[whole_jobs.begin()->second].first),
                  log.text_of(log.handles[whole_jobs.rbegin()->second].first), job.names.size()));
}

}  // namespace

std::vector<int> JobRanks::members_of(size_t communicator) const {
  std::vector<int> members;
  for (const size_t handle : communicators[communicator].handles) members.push_back(rank_of[handle]);
  return members;
}

JobRanks find_ranks(const JobLog& log, int world_size) {
  JobRanks job;
  std::map<LoggedSeat, int> places;
  const std::vector<LoggedSeat> seat_of = seats_of(log);
  for (const LoggedSeat& seat : seats_in_order(log, seat_of)) {
    places.emplace(seat, static_cast<int>(places.size()));
    const LoggedProcess& process = log.processes[seat.process];
    job.names.push_back(fmt::format("{}:{} [{}]", process.host, process.pid, seat.device));
  }
  for (const LoggedSeat& seat : seat_of) job.rank_of.push_back(places[seat]);
  int largest = 0;
  for (const LoggedHandle& handle : log.handles) largest = std::max(largest, handle.ranks);
  if (world_size > 0 && world_size < largest)
    throw InputError(fmt::format("--ranks: the log has a communicator of {} ranks", largest));
  if (world_size > 0 && world_size < std::ssize(places))
    throw InputError(fmt::format("--ranks: the log is from {} ranks", places.size()));
  job.world_size = world_size > 0 ? world_size : std::max(largest, static_cast<int>(places.size()));
  join_handles(log, job);
  for (JobCommunicator& communicator : job.communicators) put_in_order(communicator, log, job);
  if (world_size == 0) refuse_several_jobs(log, job);
  return job;
}

}  // namespace ringside
