// Which kernel, with which arguments, carries out a collective by each algorithm. Offsets are within a slot.
#pragma once

#include <variant>
#include <vector>

#include "bench/ops/collective/shape.hpp"
#include "kernels/collectives/collectives.hpp"

namespace ringside {

struct CopyPlan {
  std::vector<kernels::Transfer> transfers;
  size_t largest_bytes = 0;
  size_t largest_written_bytes = 0;
  bool writes_to_peers = false;
};

struct BarrierPlan {};

using PeerPlan = std::variant<BarrierPlan, kernels::PacketExchange, kernels::Reduction, CopyPlan>;

// Those that can run the shape.
std::vector<Algorithm> peer_algorithms(const CollectiveShape& shape, int max_blocks);

PeerPlan plan_for(Algorithm algorithm, const CollectiveShape& shape);

// Between all the ranks, in one call.
int64_t peer_link_bytes(Algorithm algorithm, const CollectiveShape& shape);

}  // namespace ringside
