#include "bench/formats/replay/call_tally.hpp"

#include <fmt/core.h>

#include <bit>

#include "bench/model/errors.hpp"

namespace ringside {
namespace {

// To five significant bits, which is within about 3%.
int64_t rounded(int64_t count) {
  const int dropped = static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) - 5;
  return dropped <= 0 ? count : (count + (int64_t{1} << (dropped - 1))) >> dropped << dropped;
}

}  // namespace

void CallTally::add(const LoggedCall& call, LoggedHandle& handle, JobLog& log) {
  const std::pair peer(call.receives, call.root);
  if (call.op != Op::SendRecv || peers_.contains(peer) ||
      (!waiting_.empty() && waiting_[0].dtype != call.dtype))
    flush(handle);
  if (call.op != Op::SendRecv) return count(call, handle);
  waiting_.push_back(call);
  peers_.insert(peer);
  if (handle.ranks == 1 || std::ssize(waiting_) < int64_t{2} * handle.ranks) return;

  int64_t sent = 0;
  bool even = true;
  for (const LoggedCall& each : waiting_) {
    sent += each.receives ? 0 : each.count;
    even = even && each.count == call.count;
  }
  log.uneven_exchanges += even ? 0 : 1;
  waiting_.clear();
  peers_.clear();
  count({.op = Op::AllToAll, .dtype = call.dtype, .count = (sent + handle.ranks / 2) / handle.ranks}, handle);
}

void CallTally::flush(LoggedHandle& handle) {
  for (LoggedCall& call : waiting_) {
    call.root = 0;
    count(call, handle);
  }
  waiting_.clear();
  peers_.clear();
}

void CallTally::count(LoggedCall call, LoggedHandle& handle) const {
  if (round_sizes_) call.count = rounded(call.count);
  ++handle.tally[call];
  // A send and its receive are two entries here, and one in the profile.
  if (handle.tally.size() > 2 * kMostDistinctCalls) {
    throw InputError(
        fmt::format("the job makes over {} distinct calls; --round-sizes joins those of nearly one size",
                    kMostDistinctCalls));
  }
}

}  // namespace ringside
