// A collective becomes a step once every rank of its communicator has come to it. A rank posts a run of sends
// and receives together, and those that match become one step. Only when nothing else can move is a run
// split, or does a rank go on past calls that are still open, as a job does with another stream.
#include "bench/analysis/replay/logged_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "bench/model/errors.hpp"
#include "bench/ops/collective/collective.hpp"

namespace ringside {
namespace {

int64_t bytes_of(const LoggedCall& call) { return call.count * static_cast<int64_t>(size_of(call.dtype)); }

// Whether a buffer is shared is each rank's own affair.
bool agree(LoggedCall a, const LoggedCall& b) {
  a.in_place = b.in_place;
  return a == b;
}

std::string text_of(const LoggedCall& call) {
  if (call.op == Op::SendRecv)
    return fmt::format("a {} of {} bytes {} peer {}", call.receives ? "receive" : "send", bytes_of(call),
                       call.receives ? "from" : "to", call.root);
  return fmt::format("{} of {} x {}{}{}", name_of(call.op), call.count, name_of(call.dtype),
                     reduces(call.op) ? fmt::format(" ({})", name_of(call.reduce_op)) : "",
                     has_root(call.op) ? fmt::format(" with root {}", call.root) : "");
}

class Player {
 public:
  Player(const JobLog& log, const JobRanks& job, const StepWindow& window)
      : log_(log), job_(job), window_(window), ranks_(job.names.size()), places_(log.handles.size()) {
    for (const LogEvent& event : log.events) ranks_[job.rank_of[event.handle]].ahead.push_back(&event);
    for (const JobCommunicator& communicator : job.communicators) {
      for (size_t i = 0; i < communicator.handles.size(); ++i)
        places_[communicator.handles[i]] = static_cast<int>(i);
    }
    order_.ranks = job.world_size;
  }

  OrderedJob play() {
    while (!is_full()) {
      for (Rank& rank : ranks_) {
        if (rank.open == 0) post_run(rank);
      }
      if (take_transfers(ranks_in_open_groups()) || take_collectives(false) || take_transfers({}) ||
          take_collectives(true))
        continue;
      bool posted = false;
      for (Rank& rank : ranks_) posted |= post_run(rank);
      if (posted || take_a_later_collective()) continue;
      refuse_leftovers();
      break;
    }
    if (order_.steps.empty()) throw InputError("--skip: the job has only {} steps", taken_);
    return {std::move(order_), moved_steps_};
  }

 private:
  struct Rank {
    std::deque<const LogEvent*> ahead;
    size_t open = 0;  // sends and receives that it has posted and that have no match yet
  };
  using Link = std::tuple<size_t, int, int>;                  // a communicator, a sender and a receiver
  using Posted = std::array<std::deque<const LogEvent*>, 2>;  // sends, receives

  [[nodiscard]] bool is_full() const { return window_.steps && order_.steps.size() == *window_.steps; }
  [[nodiscard]] size_t communicator_of(const LogEvent& event) const {
    return job_.communicator_of[event.handle];
  }
  Rank& rank_of(size_t handle) { return ranks_[job_.rank_of[handle]]; }

  // Whether a send and a receive for every peer come next, each counting up from 0.
  [[nodiscard]] bool is_at_all_to_all(const Rank& rank) const {
    const size_t handle = rank.ahead.front()->handle;
    const int peers = log_.handles[handle].ranks;
    std::array<int, 2> next{};
    for (auto event = rank.ahead.begin(); next != std::array{peers, peers}; ++event) {
      if (event == rank.ahead.end() || (*event)->handle != handle) return false;
      const LoggedCall& call = (*event)->call;
      if (call.op != Op::SendRecv || call.root != next[call.receives ? 1 : 0]++) return false;
    }
    return true;
  }

  // The sends and receives that come next on one communicator, until a peer comes round again or an
  // all-to-all starts.
  bool post_run(Rank& rank) {
    std::set<std::pair<bool, int>> peers;
    for (const LogEvent* first = nullptr; !rank.ahead.empty(); rank.ahead.pop_front()) {
      const LogEvent* event = rank.ahead.front();
      const LoggedCall& call = event->call;
      if (first != nullptr && is_at_all_to_all(rank)) break;
      if (first == nullptr) first = event;
      if (call.op != Op::SendRecv || event->handle != first->handle ||
          !peers.emplace(call.receives, call.root).second)
        break;
      const int own = places_[event->handle];
      const Link link(communicator_of(*event), call.receives ? call.root : own,
                      call.receives ? own : call.root);
      Posted& posted = posted_[link];
      posted[call.receives ? 1 : 0].push_back(event);
      if (!posted[0].empty() && !posted[1].empty()) matched_.insert(link);
      ++rank.open;
    }
    return !peers.empty();
  }

  // Those with a call that has no match yet, and those that a match ties to them. Waiting for these keeps an
  // all-to-all in one step.
  std::set<int> ranks_in_open_groups() {
    std::map<int, std::vector<int>> partners;
    for (const Link& link : matched_) {
      const int sender = job_.rank_of[posted_[link][0].front()->handle];
      const int receiver = job_.rank_of[posted_[link][1].front()->handle];
      partners[sender].push_back(receiver);
      partners[receiver].push_back(sender);
    }
    std::vector<int> queue;
    for (const auto& [rank, own] : partners) {
      if (ranks_[rank].open > own.size()) queue.push_back(rank);
    }
    std::set found(queue.begin(), queue.end());
    for (size_t i = 0; i < queue.size(); ++i) {
      for (const int partner : partners[queue[i]]) {
        if (found.insert(partner).second) queue.push_back(partner);
      }
    }
    return found;
  }

  bool take_transfers(const std::set<int>& except_ranks) {
    std::map<size_t, std::vector<Transfer>> by_communicator;
    for (auto link = matched_.begin(); link != matched_.end();) {
      auto& [sends, receives] = posted_[*link];
      const LogEvent& send = *sends.front();
      const LogEvent& receive = *receives.front();
      if (except_ranks.contains(job_.rank_of[send.handle])) {
        ++link;
        continue;
      }
      if (bytes_of(send.call) != bytes_of(receive.call)) refuse({making(send), making(receive)});
      by_communicator[std::get<0>(*link)].push_back(
          {std::get<1>(*link), std::get<2>(*link), bytes_of(send.call)});
      --rank_of(send.handle).open;
      --rank_of(receive.handle).open;
      sends.pop_front();
      receives.pop_front();
      link = sends.empty() || receives.empty() ? matched_.erase(link) : std::next(link);
    }
    for (auto& [communicator, transfers] : by_communicator)
      add({.communicator = communicator, .op = Op::SendRecv, .transfers = std::move(transfers)});
    return !by_communicator.empty();
  }

  // Each communicator is looked at from its first rank.
  bool take_collectives(bool past_open) {
    bool any = false;
    for (size_t rank = 0; rank < ranks_.size() && !is_full(); ++rank) {
      if (ranks_[rank].ahead.empty()) continue;
      const LogEvent& first = *ranks_[rank].ahead.front();
      if (places_[first.handle] != 0) continue;
      const std::vector<size_t>& handles = job_.communicators[communicator_of(first)].handles;
      const auto is_free = [&](size_t handle) { return rank_of(handle).open == 0; };
      if (past_open || std::ranges::all_of(handles, is_free))
        any |= take_collective(communicator_of(first), 1);
    }
    return any;
  }

  // Threads, or a group, let ranks use two communicators in different orders.
  bool take_a_later_collective() {
    constexpr size_t kFurthestAhead = 1000;
    std::set<size_t> tried;
    for (const Rank& rank : ranks_) {
      if (rank.ahead.empty()) continue;
      const size_t communicator = communicator_of(*rank.ahead.front());
      if (tried.insert(communicator).second && take_collective(communicator, kFurthestAhead)) {
        moved_steps_ += order_.steps.empty() ? 0 : 1;
        return true;
      }
    }
    return false;
  }

  // Its next call, if that is a collective among the next `reach` calls of each of its ranks.
  bool take_collective(size_t communicator, size_t reach) {
    const std::vector<size_t>& handles = job_.communicators[communicator].handles;
    std::vector<std::deque<const LogEvent*>::iterator> calls;
    for (const size_t handle : handles) {
      std::deque<const LogEvent*>& ahead = rank_of(handle).ahead;
      const auto end = ahead.begin() + static_cast<ptrdiff_t>(std::min(reach, ahead.size()));
      calls.push_back(
          std::find_if(ahead.begin(), end, [&](const LogEvent* event) { return event->handle == handle; }));
      if (calls.back() == end || (*calls.back())->call.op == Op::SendRecv) return false;
    }
    const LogEvent& first = **calls[0];
    const LoggedCall& call = (*calls[first.call.root])->call;  // only a root uses both buffers
    for (size_t i = 0; i < handles.size(); ++i) {
      if (!agree((*calls[i])->call, first.call)) refuse({making(first), making(**calls[i])});
      rank_of(handles[i]).ahead.erase(calls[i]);
    }
    add({communicator, call.op, call.dtype, call.reduce_op, call.root, call.in_place, call.count});
    return true;
  }

  void add(OrderStep step) {
    if (is_full() || taken_++ < window_.skip) return;
    if (order_.steps.size() == kMostSteps)
      throw InputError("the job has over {} steps; --skip and --steps choose a part of it", kMostSteps);
    const auto [entry, fresh] = numbers_.try_emplace(step.communicator, order_.communicators.size());
    if (fresh) order_.communicators.push_back(job_.members_of(step.communicator));
    step.communicator = entry->second;
    order_.steps.push_back(std::move(step));
  }

  void refuse_leftovers() {
    constexpr size_t kMostLines = 8;
    std::vector<std::string> lines;
    for (const auto& [link, posted] : posted_) {
      for (const auto& open : posted) {
        if (!open.empty()) lines.push_back(making(*open.front()) + ", which that peer does not answer");
      }
    }
    std::set<size_t> waited_on;
    for (const Rank& rank : ranks_) {
      if (rank.ahead.empty() || !waited_on.insert(communicator_of(*rank.ahead.front())).second) continue;
      const LogEvent& event = *rank.ahead.front();
      for (const size_t handle : job_.communicators[communicator_of(event)].handles) {
        const auto& ahead = rank_of(handle).ahead;
        if (!ahead.empty() && ahead.front()->handle == handle) continue;
        lines.push_back(fmt::format("{}, but {}", making(event),
                                    ahead.empty() ? "the log of " + name_of_rank(handle) + " has ended"
                                                  : making(*ahead.front()) + " on another communicator"));
        break;
      }
    }
    if (lines.size() > kMostLines) {
      lines[kMostLines] = fmt::format("and {} more", lines.size() - kMostLines);
      lines.resize(kMostLines + 1);
    }
    if (!lines.empty()) refuse(lines);
  }

  [[nodiscard]] std::string name_of_rank(size_t handle) const {
    return fmt::format("rank {} ({})", job_.rank_of[handle], job_.names[job_.rank_of[handle]]);
  }

  [[nodiscard]] std::string making(const LogEvent& event) const {
    return fmt::format("{} makes {} at {}", name_of_rank(event.handle), text_of(event.call),
                       log_.text_of(event.place));
  }

  [[noreturn]] void refuse(const std::vector<std::string>& lines) const {
    std::string text = fmt::format("the ranks' logs disagree after {}:\n  {}", counted(taken_, "step"),
                                   fmt::join(lines, "\n  "));
    if (log_.torn_lines > 0)
      text += fmt::format(
          "\nA call may be lost in a torn line, such as {}; NCCL_DEBUG_FILE=nccl.%h.%p.log keeps lines "
          "whole.",
          log_.text_of(log_.first_torn));
    if (!order_.steps.empty())
      text += fmt::format("\n--steps {} keeps the steps before this.", order_.steps.size());
    throw InputError(text);
  }

  const JobLog& log_;
  const JobRanks& job_;
  StepWindow window_;
  std::vector<Rank> ranks_;
  std::vector<int> places_;  // each handle's rank in its communicator
  std::map<Link, Posted> posted_;
  std::set<Link> matched_;
  std::map<size_t, size_t> numbers_;  // the order lists only the communicators that it uses
  size_t taken_ = 0;
  size_t moved_steps_ = 0;
  CallOrder order_;
};

void require_whole_communicators(const JobLog& log, const JobRanks& job) {
  if (!job.has_every_rank()) {
    throw InputError("--ordered needs every rank's log, and this has {} of a job of {}", job.names.size(),
                     job.world_size);
  }
  for (size_t i = 0; i < log.handles.size(); ++i) {
    const LoggedHandle& handle = log.handles[i];
    const JobCommunicator& communicator = job.communicators[job.communicator_of[i]];
    if (handle.tally.empty() || communicator.complete) continue;
    throw InputError("cannot tell which {} ranks share the communicator that starts at {}: {}", handle.ranks,
                     log.text_of(handle.first),
                     handle.id.empty() && handle.split.empty()
                         ? "that takes a trace of each rank, or the INIT lines of NCCL 2.17 or later "
                           "(NCCL_DEBUG_SUBSYS=INIT,COLL)"
                         : fmt::format("INIT lines name {} for it", communicator.handles.size()));
  }
}

}  // namespace

OrderedJob order_of(const JobLog& log, const JobRanks& job, const StepWindow& window) {
  require_whole_communicators(log, job);
  return Player(log, job, window).play();
}

}  // namespace ringside
