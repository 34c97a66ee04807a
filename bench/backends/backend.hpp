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

  // Otherwise, how many calls may be queued on a stream that has not started, before `enqueue` would wait.
  [[nodiscard]] virtual size_t calls_ahead() const { return SIZE_MAX; }

  // What the case's `algorithm` leaves to choose from. Where there are any, one is selected before any call.
  [[nodiscard]] virtual std::vector<Algorithm> candidates() const { return {}; }
  virtual void select(Algorithm /*algorithm*/) {}

  // Around calls that the library is to take as one group.
  virtual void begin_group() {}
  virtual void end_group() {}

  // Asked for once the samples have been taken.
  [[nodiscard]] virtual Fields resolved() const { return {}; }

  // The bytes that cross between the team's ranks in a call, where that is known to differ from the fewest.
  [[nodiscard]] virtual std::optional<int64_t> link_bytes() const { return {}; }
};

// With a rank of the team, this one included. Between two ranks, messages match in order.
struct Message {
  int peer;
  std::byte* data;
  size_t bytes;
};

// Several communicators at once, over one piece of memory. `team` is a place in the list that opened it.
class Session {
 public:
  virtual ~Session() = default;

  [[nodiscard]] virtual std::byte* memory() const = 0;

  // A collective whose slots start at `memory()`. Throws Unsupported.
  virtual std::unique_ptr<Operation> prepare(size_t team, const Job& job) = 0;
  virtual void exchange(size_t team, const std::vector<Message>& sends,
                        const std::vector<Message>& receives) = 0;
};

// Every member is collective over the world.
class Backend {
 public:
  virtual ~Backend() = default;

  // Throws Unsupported where it cannot run the case.
  virtual std::unique_ptr<Operation> prepare(const Job& job) = 0;

  // `teams` lists each communicator's ranks in the world. Throws Unsupported.
  virtual std::unique_ptr<Session> open_session(const Case& c, const std::vector<std::vector<int>>& teams,
                                                size_t bytes);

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
