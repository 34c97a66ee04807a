// How an operation is carried out.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/runtime/machine.hpp"

namespace ringside {

struct Job {
  const Case& spec;
  const Team& team;
  size_t slots_bytes;  // room for the workload's slots; the same on every rank of the world
};

// A prepared case. It stays valid until its backend's next `prepare` or `release`.
class Operation {
 public:
  virtual ~Operation() = default;

  // Where the workload's slots lie.
  [[nodiscard]] virtual std::byte* slots() const = 0;

  // One phase of one call, on the slot that starts at `slots() + slot_offset`.
  virtual void enqueue(size_t phase, size_t slot_offset) = 0;

  // Whether `enqueue` waits for the device or for other ranks, and so cannot be queued ahead or captured.
  [[nodiscard]] virtual bool blocks_host() const { return false; }

  // What the case's `algorithm` leaves to choose from. Where there are any, one is selected before any call.
  [[nodiscard]] virtual std::vector<Algorithm> candidates() const { return {}; }
  virtual void select(Algorithm /*algorithm*/) {}

  [[nodiscard]] virtual Fields resolved() const { return {}; }

  // The bytes that cross between the team's ranks in a call, where that is known to differ from the fewest.
  [[nodiscard]] virtual std::optional<int64_t> link_bytes() const { return {}; }
};

// Every member is collective over the world.
class Backend {
 public:
  virtual ~Backend() = default;

  // Throws Unsupported where it cannot run the case.
  virtual std::unique_ptr<Operation> prepare(const Job& job) = 0;

  // Frees the buffers that it keeps from case to case.
  virtual void release() = 0;

  [[nodiscard]] virtual Fields versions() const { return {}; }
};

// Up to this size `auto` also tries algorithms that send more than the fewest bytes. On a shared GPU those
// would often win at larger sizes too, though links would make them pay.
inline constexpr int64_t kSmallestSizesBytes = 64 << 10;

// `asked` if it is among `offered`, or else throws Unsupported. Auto gives `preferred`.
std::vector<Algorithm> choose_candidates(const Case& c, const std::vector<Algorithm>& offered,
                                         std::vector<Algorithm> preferred);

}  // namespace ringside
