#include "bench/formats/replay/call_tally.hpp"

#include <algorithm>
#include <utility>

namespace ringside {
namespace {

// Of the sends, or of the receives where there are no others.
LoggedCall all_to_all_of(const std::vector<LoggedCall>& calls) {
  const bool receives = std::ranges::all_of(calls, &LoggedCall::receives);
  int64_t elements = 0;
  int64_t peers = 0;
  for (const LoggedCall& call : calls) {
    elements += call.receives == receives ? call.count : 0;
    peers += call.receives == receives ? 1 : 0;
  }
  return {.op = Op::AllToAll, .dtype = calls[0].dtype, .count = (elements + peers / 2) / peers};
}

}  // namespace

bool SentSizes::has_all_to_all(int ranks, DataType dtype) const {
  const auto next = in_all_to_all.lower_bound({ranks, dtype, 0});
  return next != in_all_to_all.end() && std::get<0>(*next) == ranks && std::get<1>(*next) == dtype;
}

// An all-to-all counts its peers up from 0, or round from the rank itself. Starting again at 0 keeps one
// stray send from shifting every all-to-all after it.
bool CallTally::starts_again(const LoggedCall& call, const LoggedHandle& handle) const {
  if (waiting_.empty()) return false;
  if (waiting_[0].dtype != call.dtype || peers_.contains({call.receives, call.root})) return true;
  const auto earlier = peers_.lower_bound({call.receives, 0});
  const bool goes_round = waiting_[0].root != 0 && waiting_[0].root == handle.rank;
  return call.root == 0 && !goes_round && earlier != peers_.end() && earlier->first == call.receives;
}

// Whether the waiting calls, in each direction, are to the peers nearest that one, with none missing.
bool CallTally::reaches_peer(int peer) const {
  const auto receives = std::ranges::count_if(waiting_, &LoggedCall::receives);
  return std::ranges::all_of(waiting_, [&](const LoggedCall& call) {
    return std::abs(call.root - peer) < (call.receives ? receives : std::ssize(waiting_) - receives);
  });
}

void CallTally::add(const LoggedCall& call, int64_t tears, LoggedHandle& handle, JobLog& log) {
  // A line that was lost since the last call belonged with that one or with this.
  const bool after_tear = std::exchange(tears_, tears) != tears;
  damaged_ |= after_tear;
  if (call.op != Op::SendRecv || starts_again(call, handle)) flush(handle);
  if (call.op != Op::SendRecv) return count(call, handle);
  damaged_ |= after_tear;
  waiting_.push_back(call);
  peers_.emplace(call.receives, call.root);
  if (handle.ranks == 1 || std::ssize(waiting_) < int64_t{2} * handle.ranks) return;

  const auto same_size = [&](const LoggedCall& each) { return each.count == call.count; };
  log.uneven_exchanges += std::ranges::all_of(waiting_, same_size) ? 0 : 1;
  count(all_to_all_of(waiting_), handle);
  waiting_.clear();
  flush(handle);
}

void CallTally::flush(LoggedHandle& handle, bool ends_torn_log) {
  constexpr size_t kMostDoubtfulCalls = 100'000;
  // A log with no INIT lines may begin in the middle of an all-to-all.
  damaged_ |= !flushed_ && !handle.introduced && reaches_peer(handle.ranks - 1);
  const bool passes_on = waiting_.size() == 2 && waiting_[0].receives != waiting_[1].receives &&
                         waiting_[0].root != waiting_[1].root;
  const bool doubtful = damaged_ || (tears_ > 0 && !passes_on);
  for (LoggedCall& call : waiting_) call.root = 0;
  if (doubtful && !waiting_.empty() && doubtful_calls_ < kMostDoubtfulCalls) {
    if (++doubtful_runs_[{waiting_, damaged_, ends_torn_log}] == 1) doubtful_calls_ += waiting_.size();
  } else {
    for (const LoggedCall& call : waiting_) count(call, handle);
  }
  waiting_.clear();
  peers_.clear();
  damaged_ = false;
  flushed_ = true;
}

void CallTally::end(int64_t tears, LoggedHandle& handle, SentSizes& sizes) {
  const bool cut_short = reaches_peer(0);
  damaged_ |= cut_short || tears != tears_;
  flush(handle, cut_short && tears > 0);
  for (const auto& [call, times] : handle.tally) {
    if (call.op == Op::SendRecv) sizes.alone.insert(size_of_call(call, handle.ranks));
    if (call.op == Op::AllToAll) sizes.in_all_to_all.insert(size_of_call(call, handle.ranks));
  }
  for (const auto& [run, times] : doubtful_runs_) {
    if (run.damaged) continue;
    for (const LoggedCall& call : run.calls) sizes.perhaps_alone.insert(size_of_call(call, handle.ranks));
  }
}

// By what the job does where its log is whole, and by how much of an all-to-all is there.
bool CallTally::is_all_to_all(const Run& run, int ranks, const SentSizes& sizes) const {
  const auto all_among = [&](const std::set<SentSizes::Size>& known) {
    return std::ranges::all_of(
        run.calls, [&](const LoggedCall& call) { return known.contains(size_of_call(call, ranks)); });
  };
  const int64_t calls = std::ssize(run.calls);
  if (ranks == 1) return false;
  if (run.damaged && calls == 2 * int64_t{ranks} - 1) return true;
  if (all_among(sizes.in_all_to_all)) return !all_among(sizes.alone) || calls > std::max(ranks, 4);
  if (all_among(sizes.alone) || all_among(sizes.perhaps_alone)) return false;
  const auto receives = std::ranges::count_if(run.calls, &LoggedCall::receives);
  const bool both_ways = calls > 2 && receives > 0 && receives < calls;
  return sizes.has_all_to_all(ranks, run.calls[0].dtype) && (both_ways || run.ends_torn_log);
}

void CallTally::settle(const SentSizes& sizes, LoggedHandle& handle, JobLog& log) const {
  for (const auto& [run, times] : doubtful_runs_) {
    if (!is_all_to_all(run, handle.ranks, sizes)) {
      for (const LoggedCall& call : run.calls) count(call, handle, times);
      continue;
    }
    // Sizes that are each an all-to-all's own are the remains of several.
    std::set<LoggedCall> exchanges;
    for (const LoggedCall& call : run.calls) {
      if (!sizes.in_all_to_all.contains(size_of_call(call, handle.ranks))) {
        exchanges = {all_to_all_of(run.calls)};
        break;
      }
      exchanges.insert(all_to_all_of({call}));
    }
    for (const LoggedCall& exchange : exchanges) count(exchange, handle, times);
    log.partial_exchanges += times * std::ssize(exchanges);
  }
}

SentSizes::Size CallTally::size_of_call(const LoggedCall& call, int ranks) const {
  return {ranks, call.dtype, round_sizes_ ? rounded_count(call.count) : call.count};
}

void CallTally::count(LoggedCall call, LoggedHandle& handle, int64_t times) const {
  count_call(call, handle, round_sizes_, times);
}

}  // namespace ringside
