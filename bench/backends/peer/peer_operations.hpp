// Operations on an open channel, whose slots start at kHeapDataOffset.
#pragma once

#include "bench/backends/backend.hpp"
#include "kernels/channel.hpp"

namespace ringside {

std::unique_ptr<Operation> make_peer_collective(const Job& job, const kernels::Channel& channel, Gpu& gpu);

// The heap that the exchange needs after the job's slots.
size_t peer_exchange_workspace_bytes(const Job& job);

// Collective. The channel must be fresh, and is the exchange's alone.
std::unique_ptr<Operation> make_peer_exchange(const Job& job, const kernels::Channel& channel,
                                              Machine& machine);

}  // namespace ringside
