#include "bench/formats/replay/call_tally.hpp"

#include <bit>

namespace ringside {
namespace {

// To five significant bits, which is within about 3%.
int64_t rounded(int64_t count) {
  const int dropped = static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) - 5;
  return dropped <= 0 ? count : (count + (int64_t{1} << (dropped - 1))) >> dropped << dropped;
}

}  // namespace

// An all-to-all counts its peers up from 0, or round from the rank itself. Starting again at 0 keeps one
// stray send from shifting every all-to-all after it.
bool CallTally::starts_again(const LoggedCall& call, const LoggedHandle& handle) const {
  if (waiting_.empty()) return false;
  if (waiting_[0].dtype != call.dtype || peers_.contains({call.receives, call.root})) return true;
  const auto earlier = peers_.lower_bound({call.receives, 0});
  const bool goes_round = waiting_[0].root != 0 && waiting_[0].root == handle.rank;
  return call.root == 0 && !goes_round && earlier != peers_.end() && earlier->first == call.receives;
}

void CallTally::add(const LoggedCall& call, LoggedHandle& handle, JobLog& log) {
  if (call.op != Op::SendRecv || starts_again(call, handle)) flush(handle);
  if (call.op != Op::SendRecv) return count(call, handle);
  waiting_.push_back(call);
  peers_.emplace(call.receives, call.root);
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
  if (handle.tally.size() > 2 * kMostDistinctCalls) refuse_distinct_calls();
}

}  // namespace ringside
