// Which kernel, with which arguments, carries out a collective by each algorithm. Offsets are within a slot.
#pragma once

#include <variant>
#include <vector>

#include "bench/backends/link_loads.hpp"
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
std::vector<Algorithm> peer_algorithms(const CollectiveShape& shape, int max_blocks, bool has_packets);

// Those among them with the fewest bytes through the busiest port, and then with the fewest in all.
std::vector<Algorithm> lightest_on_links(std::vector<Algorithm> algorithms, const CollectiveShape& shape);

PeerPlan plan_for(Algorithm algorithm, const CollectiveShape& shape);

// Adds what one rank's kernel reads from its peers and writes to them. Where the traffic is uneven, the rank
// must be the shape's own.
void add_loads_of_rank(LinkLoads& loads, Algorithm algorithm, const CollectiveShape& shape, int rank);

}  // namespace ringside
