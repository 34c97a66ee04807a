// The work that any library can carry out if it can send and receive, and make several communicators.
#pragma once

#include "bench/backends/backend.hpp"

namespace ringside {

struct Transport {
  std::byte* memory;  // where the slots lie
  std::function<void(std::byte* base, const Messages& messages)> exchange;
  size_t calls_ahead = 0;      // as in Operation
  bool only_enqueues = false;  // `exchange` does not wait
  Fields resolved;
};

std::unique_ptr<Operation> make_message_operation(Messages messages, Transport transport);

// expert_parallel, by the method in kernels/expert/packed.hpp. It needs a workspace after the slots.
std::unique_ptr<Operation> make_packed_exchange(const Request& request, Transport transport);
size_t packed_workspace_bytes(const Work& work);  // 0 for any other work
size_t packed_message_limit_bytes(const kernels::ExpertShape& shape);

// Prepares each of a CallList's calls through `prepare`, which is kept for as long as they are.
using PrepareCall = std::function<std::unique_ptr<Operation>(size_t communicator, const Request& call)>;
std::unique_ptr<Operation> make_list_operation(const Request& request, std::byte* memory, Fields resolved,
                                               PrepareCall prepare);

}  // namespace ringside
