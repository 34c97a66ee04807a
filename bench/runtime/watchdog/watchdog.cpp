#include "bench/runtime/watchdog/watchdog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "bench/runtime/world.hpp"

namespace ringside {
namespace {

using namespace std::chrono_literals;
using Clock = SideChannel::Clock;
using Contact = Witness::Contact;
using Kind = Note::Kind;

constexpr auto kResendAfter = 100ms;
constexpr auto kRollCallSilence = 1500ms;
constexpr auto kInquiry = 2500ms;
constexpr std::array kSpeakersTurns{0ms, 2000ms, 3000ms};
constexpr auto kWaitForSpeaker = 7s;
constexpr auto kWaitForRank0 = 3s;
constexpr double kLastResortS = 8;

Clock::duration span_of(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

uint64_t steps_taken() { return own_progress.meetings() + own_progress.calls(); }

}  // namespace

Watchdog::Watchdog(double timeout_s, Record record)
    : timeout_s_(timeout_s),
      record_(std::move(record)),
      deadline_(Clock::now() + span_of(timeout_s)),
      thread_(&Watchdog::watch, this) {}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  emergency::wake_watchdog();
  thread_.join();
  set_last_words(fmt::format(
      "rank {} on {}: a library's exit handler did not end within {:g} s (--timeout); the results stand",
      channel_.rank(), channel_.host_of(channel_.rank()), timeout_s_));
  exit_within(timeout_s_, ExitCode::Timeout, {});
}

void Watchdog::connect(World& world) {
  peers_ = std::vector<Peer>(static_cast<size_t>(world.size()));
  channel_.connect(world);
  if (std::ranges::count(speakers(), channel_.rank()) > 0) call_roll();
  world.agree();
}

void Watchdog::begin(std::string step) {
  const std::lock_guard lock(mutex_);
  step_ = std::move(step);
  deadline_ = Clock::now() + span_of(timeout_s_);
}

// Returns how many ranks have yet to answer.
int Watchdog::ping(const std::function<bool(const Peer&)>& is_awaited) {
  int awaited = 0;
  for (int rank = 0; rank < channel_.ranks(); ++rank) {
    if (rank != channel_.rank() && is_awaited(peers_[rank]) && channel_.send(rank, {Kind::Ping})) ++awaited;
  }
  return awaited;
}

// In a large job many answers are lost, and hosts take a while to find each other. So this goes on for as
// long as new answers come.
void Watchdog::call_roll() {
  int fewest = channel_.ranks();
  Clock::time_point until = Clock::time_point::max();
  for (auto pause = 1ms; Clock::now() < until; pause = std::min(2 * pause, kResendAfter)) {
    const int awaited = ping([](const Peer& peer) { return !peer.reachable; });
    if (awaited == 0) return;
    if (awaited < fewest) until = Clock::now() + kRollCallSilence;
    fewest = std::min(fewest, awaited);
    std::this_thread::sleep_for(pause);
  }
}

// Rank 0 waits until the others have ended MPI, and then releases them. A release may be lost, so a rank also
// goes once rank 0 has been silent for a while. But rank 1 stays if it is on rank 0's host, where no note is
// lost, so that it can speak for a rank 0 that has stopped.
void Watchdog::leave() {
  own_progress.enter("exit");
  left_ = true;
  if (!channel_.connected()) return;
  if (channel_.rank() == 0) {
    const auto is_in_mpi = [](const Peer& peer) { return peer.reachable && !peer.left; };
    for (auto pause = 1ms; ping(is_in_mpi) > 0; pause = std::min(2 * pause, kResendAfter))
      std::this_thread::sleep_for(pause);
    for (int rank = 1; rank < channel_.ranks(); ++rank) channel_.send(rank, {Kind::Release});
    return;
  }
  if (heard_from_rank_0_.load() == Clock::time_point()) return;
  const bool stays = channel_.rank() == 1 && channel_.share_host(0, 1);
  const Clock::time_point since = Clock::now();
  for (auto pause = 1ms;
       !released_ && (stays || Clock::now() < std::max(since, heard_from_rank_0_.load()) + kWaitForRank0);
       pause = std::min(2 * pause, kResendAfter)) {
    channel_.send(0, {.kind = Kind::Pong, .value = 1});
    std::this_thread::sleep_for(pause);
  }
}

// Notes come first: a rank that was stopped and wakes up must learn that another has spoken. The lock is kept
// to the end, so that a main thread that wakes up late starts nothing new.
void Watchdog::watch() {
  for (Clock::time_point noted_for;;) {
    while (serve({})) {
    }
    std::unique_lock lock(mutex_);
    if (stopping_) return;
    if (noted_for != deadline_) progress_near_deadline_.reset();
    if (!asked_ && StopSignals::caught() != 0) interrupt(StopSignals::caught(), channel_.rank());
    if (!asked_ && alarm_ && alarm_->value != 0) interrupt(alarm_->value, alarm_->from);
    if (asked_ || alarm_ || emergency::raised() || Clock::now() >= deadline_) inquire();
    const Clock::time_point near_deadline = deadline_ - span_of(timeout_s_ / 10);
    if (!progress_near_deadline_ && Clock::now() >= near_deadline) {
      progress_near_deadline_ = steps_taken();
      noted_for = deadline_;
    }
    const Clock::time_point until = progress_near_deadline_ ? deadline_ : near_deadline;
    lock.unlock();
    serve(until);
  }
}

// Deals with one note, if there is one by then.
bool Watchdog::serve(Clock::time_point until) {
  const std::optional<Note> note = channel_.receive(until);
  if (!note) return false;
  if (note->from == 0) heard_from_rank_0_ = Clock::now();
  Witness* witness = note->from < std::ssize(witnesses_) ? &witnesses_[note->from] : nullptr;
  switch (note->kind) {
    case Kind::Ping:
      if (note->value != 0 && channel_.connected()) peers_[note->from].lives = true;
      channel_.reply({Kind::Pong, left_ ? 1 : 0});
      break;
    case Kind::Pong:
      if (witness != nullptr && witness->contact == Contact::Silent) witness->contact = Contact::Unknown;
      if (!channel_.connected()) break;
      peers_[note->from].reachable = true;
      if (calling_last_roll_) peers_[note->from].lives = true;
      if (note->value != 0) peers_[note->from].left = true;
      break;
    case Kind::Alarm:
      if (!alarm_) alarm_ = note;
      break;
    case Kind::Ask:
      asked_ = true;
      if (!whereabouts_) channel_.reply({Kind::Pong});  // a sign of life, since looking takes a while
      channel_.reply({.kind = Kind::Answer, .where = whereabouts()});
      break;
    case Kind::Answer:
      if (witness != nullptr) *witness = {witness->host, Contact::Answered, note->where};
      break;
    case Kind::Exit:
      end_process(static_cast<ExitCode>(note->value));
    case Kind::Release:
      released_ = true;
  }
  return true;
}

void Watchdog::serve_all(Clock::time_point until) {
  while (serve(until) || Clock::now() < until) {
  }
}

std::vector<int> Watchdog::speakers() const {
  std::vector<int> found{0};
  if (channel_.ranks() > 1) found.push_back(1);
  for (int rank = 1; channel_.connected() && rank < channel_.ranks(); ++rank) {
    if (channel_.share_host(0, rank)) continue;
    if (rank > 1) found.push_back(rank);
    break;
  }
  return found;
}

const Whereabouts& Watchdog::whereabouts() {
  if (!whereabouts_) {
    const bool moved = progress_near_deadline_ && progress_near_deadline_ != steps_taken();
    whereabouts_ = main_thread_.look();
    whereabouts_->moving |= moved;
  }
  return *whereabouts_;
}

// Answers are read between the questions, or thousands of them would overflow the socket.
void Watchdog::ask_all() {
  const Clock::time_point until = Clock::now() + kInquiry;
  const int own = channel_.rank();
  const bool connected = channel_.connected();
  std::vector<int> awaited;
  witnesses_.resize(static_cast<size_t>(channel_.ranks()));
  const std::string own_host = channel_.host_of(own);
  for (int rank = 0; rank < channel_.ranks(); ++rank) {
    Witness& witness = witnesses_[rank];
    witness.host = connected ? channel_.host_of(rank) : own_host;
    if (rank == own) continue;
    const bool sent = channel_.send(rank, {Kind::Ask});
    if (connected && peers_[rank].left) {
      constexpr uint64_t kPastEveryMeeting = UINT64_MAX - 1;  // even, and so not inside one
      witness = {witness.host, Contact::Answered, {.meetings = kPastEveryMeeting}};
    } else if (connected ? peers_[rank].reachable.load() : sent) {
      // Once MPI has ended, ranks exit without telling any but rank 0.
      if (!left_ || own == 0 || rank == 0) witness.contact = Contact::Silent;
      awaited.push_back(rank);
    } else if (!connected && launcher_.one_host && !launcher_.job.empty()) {
      witness.contact = Contact::Missing;
    }
    serve({});
  }
  witnesses_[own] = {own_host, Contact::Answered, whereabouts()};
  while (!awaited.empty() && Clock::now() < until) {
    serve_all(Clock::now() + kResendAfter);
    std::erase_if(awaited, [&](int rank) { return witnesses_[rank].contact == Contact::Answered; });
    for (const int rank : awaited) {
      channel_.send(rank, {Kind::Ask});
      serve({});
    }
  }
  serve_all({});
  // A rank that could raise the alarm may yet be out of reach.
  if (alarm_ && alarm_->where.in_emergency && witnesses_[alarm_->from].contact != Contact::Answered)
    witnesses_[alarm_->from] = {witnesses_[alarm_->from].host, Contact::Answered, alarm_->where};
}

// In an emergency this may be the only rank that knows, so its alarm is sent until a speaker asks.
void Watchdog::wait_for_speaker(Clock::time_point until) {
  constexpr auto kAlarmAgainAfter = 500ms;
  do {
    const Note note{.kind = Kind::Alarm, .where = own_progress_and_failure()};
    for (const int speaker : speakers()) {
      if (!asked_ && !alarm_ && speaker != channel_.rank()) channel_.send(speaker, note);
    }
    serve_all(std::min(until, Clock::now() + kAlarmAgainAfter));
  } while (Clock::now() < until);
}

ExitCode Watchdog::alarm_code() const {
  const bool failed = emergency::raised() || (alarm_ && alarm_->where.in_emergency);
  return failed ? ExitCode::Failure : ExitCode::Timeout;
}

void Watchdog::inquire() {
  const Clock::time_point start = Clock::now();
  exit_within(kLastResortS, alarm_code(), launcher_);
  const int own = channel_.rank();
  const std::vector<int> order = speakers();
  const auto turn = static_cast<size_t>(std::ranges::find(order, own) - order.begin());
  wait_for_speaker(turn < order.size() ? start + kSpeakersTurns[turn] : start);

  // Without MPI each host knows only of its own ranks, so its first one looks at them.
  const bool apart = !channel_.connected() && !launcher_.one_host;
  if (!asked_ && (turn < order.size() || (apart && launcher_.local_rank == 0))) {
    ask_all();
    // Under a launcher that tells nothing, every process takes itself for rank 0 until MPI has started.
    const bool nameless = launcher_.kind == Launcher::Kind::Unknown && !channel_.connected();
    const std::optional<Outcome> failure = explain_emergency(step_, witnesses_);
    const Outcome outcome = failure ? *failure : explain_stall(step_, timeout_s_, witnesses_, nameless);
    if (turn < order.size()) {
      if (apart) serve_all(start + kInquiry + 500ms);  // for the other hosts to have their say
      end_job(outcome);
    }
    if (outcome.stall && !outcome.stall->ranks.empty()) say(outcome.reason);
    asked_ = true;
  }
  wait_for_speaker(start + kWaitForSpeaker);
  if (asked_) end_process(alarm_code());
  const std::optional<emergency::Raised> raised = emergency::raised();
  const std::string what =
      raised ? "failed" : fmt::format("did not end within {:g} s (--timeout),", timeout_s_);
  say(fmt::format("rank {} on {}: {} {} in {}{}", own, channel_.host_of(own), step_, what,
                  own_progress.phase_text(), raised ? ": " + raised->reason : ""));
  if (!raised) end_process(ExitCode::Timeout);
  tell_all_to_exit(ExitCode::Failure);  // the others have no deadline near, and srun may leave them running
}

// A launcher signals the other ranks when one has died, and kills them soon after. So there is time
// only for a short roll call. Absent where an earlier speaker lives, since that one speaks.
std::optional<std::vector<StalledRank>> Watchdog::find_dead_ranks() {
  const std::vector<int> order = speakers();
  const auto own_turn = std::ranges::find(order, channel_.rank());
  const auto is_silent = [&](int rank) {
    return rank != channel_.rank() && peers_[rank].reachable && !peers_[rank].lives && !peers_[rank].left;
  };
  const auto may_speak = [&] {
    return own_turn != order.end() && std::all_of(order.begin(), own_turn, is_silent);
  };
  if (!channel_.connected() || left_)
    return channel_.rank() == 0 ? std::optional(std::vector<StalledRank>()) : std::nullopt;

  calling_last_roll_ = true;
  std::vector<int> silent(peers_.size());
  std::iota(silent.begin(), silent.end(), 0);
  const Clock::time_point until = Clock::now() + launcher_.grace * 2 / 5;  // the rest is for writing
  for (auto pause = 2ms; may_speak() && !silent.empty() && Clock::now() < until; pause *= 2) {
    for (const int rank : silent) {
      if (is_silent(rank)) channel_.send(rank, {Kind::Ping, 1});
      serve({});
    }
    serve_all(std::min(until, Clock::now() + pause));
    std::erase_if(silent, std::not_fn(is_silent));
  }
  if (!may_speak()) return {};
  // Silence on several hosts is more likely lost notes, or the launcher's own killing.
  std::vector<StalledRank> dead;
  if (std::ranges::all_of(silent, [&](int rank) { return channel_.share_host(rank, silent.front()); })) {
    for (const int rank : silent) dead.push_back({rank, channel_.host_of(rank), kSilentEvidence});
  }
  return dead;
}

// A launcher ends the job when the first rank exits, so the others wait while the speaker writes.
void Watchdog::interrupt(int signal, int on_rank) {
  if (settled_code_ != ExitCode::Ok) exit_now(settled_code_, {});
  exit_within(kLastResortS, ExitCode::Failure, launcher_);
  if (channel_.rank() != 0) channel_.send(0, {Kind::Alarm, signal});
  const std::optional<std::vector<StalledRank>> dead = find_dead_ranks();
  if (!dead) {
    serve_all(Clock::now() + kWaitForRank0);
    exit_now(ExitCode::Failure, launcher_);
  }
  if (StopSignals::caught() == 0)
    serve_all(Clock::now() + kResendAfter);  // as a rule a launcher signals all ranks
  const std::string whom =
      StopSignals::caught() != 0 ? "" : fmt::format(" to rank {} on {}", on_rank, channel_.host_of(on_rank));
  Outcome outcome{RunStatus::Incomplete,
                  fmt::format("stopped by {}{} during {}", StopSignals::name(signal), whom, step_)};
  if (!dead->empty()) {
    outcome.reason += ": " + accusation(*dead);
    outcome.stall = {step_, own_progress.phase_text(), *dead};
  }
  end_job(outcome);
}

void Watchdog::end_job(const Outcome& outcome) {
  say(outcome.reason);
  try {
    record_(outcome);
  } catch (const std::exception& error) {
    say(error.what());
  }
  tell_all_to_exit(exit_code_for(outcome.status));
}

void Watchdog::tell_all_to_exit(ExitCode code) {
  std::this_thread::sleep_for(kResendAfter);  // for the launcher to pass the message on
  for (int rank = 0; rank < channel_.ranks(); ++rank)
    channel_.send(rank, {Kind::Exit, static_cast<int>(code)});
  end_process(code);
}

// The action may free what the main thread is using.
void Watchdog::end_process(ExitCode code) {
  constexpr double kActionS = 3;
  if (const std::function<void()> action = emergency::last_action()) {
    exit_within(kActionS, code, launcher_);
    main_thread_.freeze();
    action();
  }
  exit_now(code, launcher_);
}

}  // namespace ringside
