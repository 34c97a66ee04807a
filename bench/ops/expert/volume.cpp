// The bytes of an expert exchange, counted from the routing.
#include <algorithm>

#include "bench/ops/expert/reference.hpp"

namespace ringside {
namespace {

// Rows by how far they travel: to the token's own rank, within its host, or to another.
using Rows = std::array<int64_t, 3>;

int64_t total_of(const Rows& rows) { return rows[0] + rows[1] + rows[2]; }

PhaseBytes bytes_of(const Rows& selected, const Rows& sent, int64_t row_bytes) {
  return {total_of(selected) * row_bytes, total_of(sent) * row_bytes, sent[0] * row_bytes,
          sent[1] * row_bytes, sent[2] * row_bytes};
}

// What arrives at one rank: a row for each choice of its experts, or one for each token.
struct Arrivals {
  Rows selected{};
  Rows distinct{};
};

Arrivals count_arrivals(const kernels::ExpertShape& shape, const Team& team,
                        const std::vector<Selections>& arriving) {
  Arrivals here;
  for (int source = 0; source < shape.ranks; ++source) {
    const size_t distance = source == shape.rank ? 0 : team.hosts[source] == team.hosts[shape.rank] ? 1 : 2;
    const Selections& from = arriving[source];
    here.selected[distance] += std::ssize(from);
    for (size_t i = 0; i < from.size(); ++i)
      here.distinct[distance] += i == 0 || from[i].token != from[i - 1].token ? 1 : 0;
  }
  return here;
}

}  // namespace

Volume expert_volume(const kernels::ExpertShape& shape, const Team& team,
                     const std::vector<Selections>& arriving) {
  const Arrivals here = count_arrivals(shape, team, arriving);
  Arrivals all;
  int64_t most_selected = 0;
  for (const Arrivals& rank : team.all_gather(std::vector{here})) {
    std::ranges::transform(all.selected, rank.selected, all.selected.begin(), std::plus());
    std::ranges::transform(all.distinct, rank.distinct, all.distinct.begin(), std::plus());
    most_selected = std::max(most_selected, total_of(rank.selected));
  }

  const auto dispatched = static_cast<int64_t>(shape.row_bytes() + shape.scale_blocks() * sizeof(float));
  const auto returned = static_cast<int64_t>(shape.bf16_row_bytes());
  const int64_t rows_here = total_of(shape.by_expert() ? here.selected : here.distinct);
  Volume volume{.memory_bytes = 2 * returned * shape.tokens + rows_here * (dispatched + returned)};
  volume.phases = {bytes_of(all.selected, all.distinct, dispatched),
                   bytes_of(all.selected, shape.sends_every_row() ? all.selected : all.distinct, returned)};
  int64_t selected_bytes = 0;
  int64_t link_bytes = 0;
  for (const PhaseBytes& phase : volume.phases) {
    selected_bytes += phase.selected;
    link_bytes += phase.same_host + phase.other_hosts;
  }
  volume.least_link_bytes = link_bytes;
  volume.rates = {gb_s("algbw_gb_s", static_cast<double>(selected_bytes) / shape.ranks),
                  gb_s("busbw_gb_s", static_cast<double>(link_bytes) / shape.ranks)};
  if (most_selected > 0)
    volume.imbalance =
        static_cast<double>(most_selected * shape.ranks) / static_cast<double>(total_of(all.selected));
  return volume;
}

}  // namespace ringside
