// expert_parallel over a library that can send and receive; kernels/expert/packed.hpp has the method.
#pragma once

#include <functional>

#include "bench/backends/backend.hpp"

namespace ringside {

struct Transport {
  std::function<void(const std::vector<Message>& sends, const std::vector<Message>& receives)> exchange;
  bool only_enqueues = false;
  Fields resolved;
  size_t calls_ahead = SIZE_MAX;  // as in Operation
};

// The memory that the exchange needs after the job's slots.
size_t packed_workspace_bytes(const Job& job);

// The longest message that it may send.
size_t packed_message_limit_bytes(const Job& job);

std::unique_ptr<Operation> make_packed_exchange(const Job& job, Device& device, std::byte* memory,
                                                Transport transport);

}  // namespace ringside
