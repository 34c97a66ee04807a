// What a backend is asked to carry out: one of a few kinds of work, on a slot of memory.
#pragma once

#include <variant>

#include "bench/ops/collective/shape.hpp"
#include "kernels/expert/shape.hpp"

namespace ringside {

class Workload;

// Sends and receives that are issued as one group. Between two ranks, messages match in order.
struct Messages {
  struct Message {
    int peer;  // a rank of the team, which may be this one
    size_t offset;
    size_t bytes;
  };
  std::vector<Message> sends;
  std::vector<Message> receives;
};

// A dispatch and a combine.
struct ExpertWork {
  kernels::ExpertShape shape;
  std::vector<int16_t> experts;  // [token][top_k]: what this rank's tokens choose in the timed calls, or -1
};

// Calls on several communicators, one after another over the same slot.
struct CallList {
  struct Call {
    size_t communicator;
    const Team& team;
    Case spec;
    std::shared_ptr<Workload> workload;
    size_t first_step;  // its number in the job's order, for messages
  };
  std::span<const std::vector<int>> communicators;  // each one's ranks in the world
  std::vector<Call> calls;                          // those that this rank has a part in, each once
  std::vector<size_t> steps;                        // places in `calls`
};

// Work that stays on its rank, and that the workload can enqueue by itself.
struct LocalCall {
  std::function<void(std::byte* slot)> enqueue;
  Fields resolved;
  size_t calls_ahead = SIZE_MAX;  // as in `Operation`
};

using Work = std::variant<Messages, CollectiveShape, ExpertWork, CallList, LocalCall>;

// The pieces that a rank of a collective sends and receives.
Messages messages_of(const CollectiveShape& shape);

}  // namespace ringside
