#include "bench/runtime/watchdog/stall.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace ringside {
namespace {

using Activity = Whereabouts::Activity;
using Contact = Witness::Contact;
using Ranks = std::vector<int>;

constexpr size_t kMostNamed = 4;

// Describes the first few items, and counts the rest.
std::string first_few(const auto& items, const char* separator, auto describe) {
  std::vector<std::string> texts;
  for (size_t i = 0; i < std::min(kMostNamed, items.size()); ++i) texts.push_back(describe(items[i]));
  const size_t rest = items.size() - texts.size();
  return fmt::format("{}{}", fmt::join(texts, separator), rest > 0 ? fmt::format(" and {} more", rest) : "");
}

auto is(Activity activity) {
  return [activity](const Whereabouts& w) { return w.activity == activity; };
}

bool in_own_code(const Whereabouts& w) { return w.has_stack && !w.in_mpi && w.library[0] == 0; }
bool waits_for_gpu(const Whereabouts& w) { return std::string_view(w.library.data()).starts_with("libcuda"); }

std::string doing(const Whereabouts& w) {
  if (w.activity == Activity::InKernel) return "it is blocked in the operating system";
  const char* state = w.activity == Activity::Asleep ? "asleep" : "stuck";
  if (!w.has_stack) return fmt::format("it is {}", state);
  return fmt::format("it is {} in {}", state, w.library[0] == 0 ? "Ringside's own code" : w.library.data());
}

class Inquiry {
 public:
  explicit Inquiry(std::span<const Witness> witnesses) : witnesses_(witnesses) {
    answered_ = with_contact(Contact::Answered);
    unknown_ = with_contact(Contact::Unknown).size();
    uint64_t fewest = UINT64_MAX;
    for (const int rank : answered_) fewest = std::min(fewest, at(rank).meetings);
    behind_ = those(answered_, [&](const Whereabouts& w) { return w.meetings == fewest; });
    in_meeting_ = fewest % 2 == 1;
  }

  // The surest evidence comes first. Returns what to say where it points to no rank.
  std::string conduct(Stall& stall) {
    stall.phase = at(behind_.front()).phase.data();
    const bool gone = accuse(with_contact(Contact::Silent), kSilentEvidence) ||
                      accuse(with_contact(Contact::Missing), "it has not started, or has died");
    if (!gone && are_at_work()) return "the ranks were still at work, so it may only need longer";
    if (!gone && !accuse_failed()) accuse_those_behind();
    stall.ranks = accused_;
    if (!accused_.empty() && witnesses_[accused_[0].rank].contact == Contact::Answered)
      stall.phase = at(accused_[0].rank).phase.data();
    for (const int rank : in_meeting_ ? Ranks() : behind_) {
      if (!std::ranges::binary_search(accused_, rank, {}, &StalledRank::rank)) stall.behind.push_back(rank);
    }
    return doubt();
  }

 private:
  [[nodiscard]] const Whereabouts& at(int rank) const { return witnesses_[rank].where; }

  [[nodiscard]] Ranks with_contact(Contact contact) const {
    Ranks found;
    for (int rank = 0; rank < std::ssize(witnesses_); ++rank) {
      if (witnesses_[rank].contact == contact) found.push_back(rank);
    }
    return found;
  }

  [[nodiscard]] Ranks those(Ranks ranks, auto test) const {
    std::erase_if(ranks, [&](int rank) { return !std::invoke(test, at(rank)); });
    return ranks;
  }

  bool accuse(const Ranks& ranks, const std::string& evidence) {
    for (const int rank : ranks) accused_.push_back({rank, witnesses_[rank].host, evidence});
    return !ranks.empty();
  }

  bool accuse_for_deeds(const Ranks& ranks, std::string_view contrast) {
    for (const int rank : ranks) accuse({rank}, fmt::format("{}{}", doing(at(rank)), contrast));
    return !ranks.empty();
  }

  // Filling or checking a large buffer counts as no step, but where all are busy so, none waits for another.
  [[nodiscard]] bool are_at_work() const {
    const auto computes = [](const Whereabouts& w) {
      return in_own_code(w) && (w.activity == Activity::Polling || w.activity == Activity::Mixed);
    };
    return !those(answered_, &Whereabouts::moving).empty() ||
           those(answered_, computes).size() == answered_.size();
  }

  // A rank that gave up on a call is further on than those that wait for it there.
  bool accuse_failed() {
    if (in_meeting_ || !those(behind_, in_own_code).empty()) return false;
    for (const int rank : those(answered_, [](const Whereabouts& w) { return w.failure[0] != 0; }))
      accuse({rank}, fmt::format("it failed: {}", at(rank).failure.data()));
    return !accused_.empty();
  }

  // Ranks that are equally far behind may wait for each other inside one call. What tells them apart is that
  // a waiting rank is inside the library that it waits in, and polls.
  void accuse_those_behind() {
    if (accuse_for_deeds(those(behind_, in_own_code), "") ||
        accuse_for_deeds(those(behind_, is(Activity::InKernel)), ""))
      return;
    if (!those(behind_, &Whereabouts::in_mpi).empty() &&
        accuse_for_deeds(those(behind_, [](const Whereabouts& w) { return w.has_stack && !w.in_mpi; }),
                         ", while others wait inside MPI")) {
      return;
    }
    Ranks suspects = those(behind_, std::not_fn(waits_for_gpu));
    if (suspects.empty()) suspects = behind_;
    if (suspects.size() == 1 && unknown_ == 0) {
      accuse_for_deeds(suspects, witnesses_.size() > 1 ? ", while the others are further on" : "");
      return;
    }
    if (at(behind_.front()).dozes) return;
    const Ranks asleep = those(suspects, is(Activity::Asleep));
    const Ranks polling = those(suspects, is(Activity::Polling));
    if (asleep.size() <= polling.size() && asleep.size() + polling.size() == suspects.size())
      accuse_for_deeds(asleep, ", while the others poll");
  }

  [[nodiscard]] std::string doubt() const {
    const std::string opening = "which rank did not arrive is unknown, since ";
    if (unknown_ > 0)
      return opening + fmt::format("{} of the {} ranks could not be asked", unknown_, witnesses_.size());
    if (behind_.size() == witnesses_.size()) return opening + "all are in the same call";
    const auto name = [&](int rank) { return fmt::format("rank {} on {}", rank, witnesses_[rank].host); };
    return first_few(behind_, ", ", name) + " did not finish, and which of them holds up the rest is unknown";
  }

  std::span<const Witness> witnesses_;
  Ranks answered_;
  Ranks behind_;
  size_t unknown_ = 0;
  bool in_meeting_ = false;
  std::vector<StalledRank> accused_;  // by rank
};

}  // namespace

Outcome explain_stall(const std::string& step, double timeout_s, std::span<const Witness> witnesses,
                      bool nameless) {
  Stall stall{step};
  std::string doubt = Inquiry(witnesses).conduct(stall);
  if (nameless) {
    stall = {step, stall.phase};
    doubt = "which rank did not arrive is unknown, since no launcher has said which this is";
  }
  const std::string reason =
      fmt::format("{} did not end within {:g} s (--timeout), in {}: {}", step, timeout_s, stall.phase,
                  stall.ranks.empty() ? doubt : accusation(stall.ranks));
  return {RunStatus::Timeout, reason, stall};
}

std::optional<Outcome> explain_emergency(const std::string& step, std::span<const Witness> witnesses) {
  Stall stall{step};
  for (int rank = 0; rank < std::ssize(witnesses); ++rank) {
    const Witness& witness = witnesses[rank];
    if (witness.contact == Contact::Silent) stall.ranks.push_back({rank, witness.host, kSilentEvidence});
    if (witness.where.in_emergency) stall.behind.push_back(rank);
  }
  if (stall.behind.empty()) return {};
  const Whereabouts& first = witnesses[stall.behind[0]].where;
  stall.phase = first.phase.data();
  const auto report = [&](int rank) {
    return fmt::format("rank {} on {}: {}", rank, witnesses[rank].host, witnesses[rank].where.failure.data());
  };
  std::string reason =
      fmt::format("{} failed in {}: {}", step, stall.phase, first_few(stall.behind, "; ", report));
  if (!stall.ranks.empty()) reason += "; " + accusation(stall.ranks);
  return Outcome{RunStatus::Error, reason, stall, first.cause};
}

std::string accusation(std::span<const StalledRank> ranks) {
  return first_few(ranks, "; ", [](const StalledRank& each) {
    return fmt::format("rank {} on {} did not arrive ({})", each.rank, each.host, each.evidence);
  });
}

}  // namespace ringside
