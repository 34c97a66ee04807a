#include "bench/runtime/watchdog/stall.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ringside {
namespace {

using Activity = Whereabouts::Activity;
using Contact = Witness::Contact;
using Ranks = std::vector<int>;

constexpr size_t kMostNamed = 4;
constexpr const char* kSilent = "it does not answer: it is stopped, dead or cut off";

std::string and_more(size_t count) {
  return count > kMostNamed ? fmt::format(" and {} more", count - kMostNamed) : "";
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
    const bool gone = accuse(with_contact(Contact::Silent), kSilent) ||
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

  template <class Test>
  [[nodiscard]] Ranks those(Ranks ranks, Test test) const {
    std::erase_if(ranks, [&](int rank) { return !test(at(rank)); });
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
    return !those(answered_, [](const Whereabouts& w) { return w.moving; }).empty() ||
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
    const auto blocked = [](const Whereabouts& w) { return w.activity == Activity::InKernel; };
    if (accuse_for_deeds(those(behind_, in_own_code), "") || accuse_for_deeds(those(behind_, blocked), ""))
      return;
    if (!those(behind_, [](const Whereabouts& w) { return w.in_mpi; }).empty() &&
        accuse_for_deeds(those(behind_, [](const Whereabouts& w) { return w.has_stack && !w.in_mpi; }),
                         ", while others wait inside MPI")) {
      return;
    }
    Ranks suspects = those(behind_, [](const Whereabouts& w) { return !waits_for_gpu(w); });
    if (suspects.empty()) suspects = behind_;
    if (suspects.size() == 1 && unknown_ == 0) {
      accuse_for_deeds(suspects, witnesses_.size() > 1 ? ", while the others are further on" : "");
      return;
    }
    // Ranks doze while they wait for MPI to start or to end.
    if (std::string_view(at(behind_.front()).phase.data()).starts_with("MPI_")) return;
    const Ranks asleep = those(suspects, [](const Whereabouts& w) { return w.activity == Activity::Asleep; });
    const Ranks polling =
        those(suspects, [](const Whereabouts& w) { return w.activity == Activity::Polling; });
    if (asleep.size() <= polling.size() && asleep.size() + polling.size() == suspects.size())
      accuse_for_deeds(asleep, ", while the others poll");
  }

  [[nodiscard]] std::string doubt() const {
    const std::string opening = "which rank did not arrive is unknown, since ";
    if (unknown_ > 0)
      return opening + fmt::format("{} of the {} ranks could not be asked", unknown_, witnesses_.size());
    if (behind_.size() == witnesses_.size()) return opening + "all are in the same call";
    std::vector<std::string> names;
    for (const int rank : std::span(behind_).first(std::min(kMostNamed, behind_.size())))
      names.push_back(fmt::format("rank {} on {}", rank, witnesses_[rank].host));
    return fmt::format("{}{} did not finish, and which of them holds up the rest is unknown",
                       fmt::join(names, ", "), and_more(behind_.size()));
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
  std::vector<std::string> reports;
  for (int rank = 0; rank < std::ssize(witnesses); ++rank) {
    const Witness& witness = witnesses[rank];
    if (witness.contact == Contact::Silent) stall.ranks.push_back({rank, witness.host, kSilent});
    if (!witness.where.in_emergency) continue;
    if (stall.behind.empty()) stall.phase = witness.where.phase.data();
    stall.behind.push_back(rank);
    if (reports.size() < kMostNamed)
      reports.push_back(fmt::format("rank {} on {}: {}", rank, witness.host, witness.where.failure.data()));
  }
  if (reports.empty()) return {};
  std::string reason = fmt::format("{} failed in {}: {}{}", step, stall.phase, fmt::join(reports, "; "),
                                   and_more(stall.behind.size()));
  if (!stall.ranks.empty()) reason += "; " + accusation(stall.ranks);
  return Outcome{RunStatus::Error, reason, stall};
}

std::string accusation(std::span<const StalledRank> ranks) {
  std::vector<std::string> parts;
  for (const StalledRank& each : ranks.first(std::min(kMostNamed, ranks.size())))
    parts.push_back(fmt::format("rank {} on {} did not arrive ({})", each.rank, each.host, each.evidence));
  return fmt::format("{}{}", fmt::join(parts, "; "), and_more(ranks.size()));
}

std::string phase_text(const Progress& progress) {
  const std::string_view part = progress.part();
  return part.empty() ? progress.phase() : fmt::format("{} ({})", progress.phase(), part);
}

}  // namespace ringside
