// The bytes of an expert exchange, counted from every rank's routing.
#include <algorithm>
#include <utility>

#include "bench/workloads/expert_reference.hpp"

namespace ringside {
namespace {

// Rows by how far they travel: to the token's own rank, within its host, or to another.
using Rows = std::array<int64_t, 3>;

int64_t total_of(const Rows& rows) { return rows[0] + rows[1] + rows[2]; }

PhaseBytes bytes_of(const Rows& selected, const Rows& sent, int64_t row_bytes) {
  return {total_of(selected) * row_bytes, total_of(sent) * row_bytes, sent[0] * row_bytes,
          sent[1] * row_bytes, sent[2] * row_bytes};
}

}  // namespace

Volume expert_volume(const kernels::ExpertShape& shape, const std::vector<Choices>& routing,
                     const std::vector<int>& hosts) {
  Rows selected{};
  Rows distinct{};
  std::vector<int64_t> arrivals(shape.ranks);
  int64_t rows_here = 0;
  for (int source = 0; source < shape.ranks; ++source) {
    std::vector<int64_t> last_token(shape.ranks, -1);
    for (int64_t i = 0; i < std::ssize(routing[source].ids); ++i) {
      if (routing[source].ids[i] < 0) continue;
      const int target = routing[source].ids[i] / shape.local_experts;
      const size_t distance = target == source ? 0 : hosts[target] == hosts[source] ? 1 : 2;
      const bool first = std::exchange(last_token[target], i / shape.top_k) != i / shape.top_k;
      ++selected[distance];
      ++arrivals[target];
      distinct[distance] += first ? 1 : 0;
      rows_here += target == shape.rank && (first || shape.by_expert()) ? 1 : 0;
    }
  }
  const auto dispatched = static_cast<int64_t>(shape.row_bytes() + shape.scale_blocks() * sizeof(float));
  const auto returned = static_cast<int64_t>(shape.bf16_row_bytes());
  Volume volume{.memory_bytes = 2 * returned * shape.tokens + rows_here * (dispatched + returned)};
  volume.phases = {bytes_of(selected, distinct, dispatched),
                   bytes_of(selected, shape.sends_every_row() ? selected : distinct, returned)};
  for (const PhaseBytes& phase : volume.phases) {
    volume.algorithm_bytes += static_cast<double>(phase.selected) / shape.ranks;
    volume.least_link_bytes += phase.same_host + phase.other_hosts;
  }
  volume.bus_bytes = static_cast<double>(volume.least_link_bytes) / shape.ranks;
  if (total_of(selected) > 0) {
    volume.imbalance =
        static_cast<double>(*std::max_element(arrivals.begin(), arrivals.end()) * shape.ranks) /
        static_cast<double>(total_of(selected));
  }
  return volume;
}

}  // namespace ringside
