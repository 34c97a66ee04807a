// From what each rank says of itself to the ranks that hold the job up.
#pragma once

#include <span>

#include "bench/model/outcome.hpp"
#include "bench/runtime/watchdog/whereabouts.hpp"

namespace ringside {

inline constexpr const char* kSilentEvidence = "it does not answer: it is stopped, dead or cut off";

struct Witness {
  enum class Contact : uint8_t {
    Unknown,  // it could never be asked
    Missing,  // it should be on this host, and is not
    Silent,   // it could be asked, and does not answer
    Answered
  };

  std::string host;
  Contact contact = Contact::Unknown;
  Whereabouts where;
};

// `witnesses` are by rank, and at least one has answered. With `nameless`, this process does not know its
// rank.
Outcome explain_stall(const std::string& step, double timeout_s, std::span<const Witness> witnesses,
                      bool nameless = false);

// Absent unless a witness is in an emergency. Those that are may only be at the other end of the fault, so
// they are listed as behind, and only ranks that do not answer are accused.
std::optional<Outcome> explain_emergency(const std::string& step, std::span<const Witness> witnesses);

// "rank 2 on node1 did not arrive (its evidence)", for the first few.
std::string accusation(std::span<const StalledRank> ranks);

}  // namespace ringside
