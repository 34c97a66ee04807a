// Several NCCL communicators at once, for a replay.
#pragma once

#include "bench/backends/nccl/nccl_collective.hpp"

namespace ringside {

// Collective. `blocks` limits each communicator, unless it is 0.
std::unique_ptr<Session> make_nccl_session(World& world, const NcclContext& context,
                                           const std::vector<std::vector<int>>& teams, int blocks);

}  // namespace ringside
