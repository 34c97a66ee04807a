// A call's line has its thread's current device, which is the same for all the GPUs that one thread drives.
// INIT lines have the right one. Without them, such a thread shows in the job's largest communicator: it
// holds several of its ranks, and makes the same calls for each.
#include "bench/analysis/replay/seats.hpp"

#include <algorithm>
#include <set>

namespace ringside {
namespace {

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

}  // namespace

std::vector<LoggedSeat> seats_of(const JobLog& log) {
  std::vector<LoggedSeat> seats;
  int largest = 0;
  for (const LoggedHandle& handle : log.handles) {
    seats.push_back({handle.process, handle.device});
    largest = std::max(largest, handle.ranks);
  }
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

}  // namespace ringside
