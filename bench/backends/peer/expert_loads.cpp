#include "bench/backends/peer/expert_loads.hpp"

#include "kernels/expert/exchange.hpp"
#include "kernels/relay/relay.hpp"

namespace ringside {
namespace {

// What goes to a rank or a host.
struct Bound {
  size_t tokens = 0;
  size_t choices = 0;
  int last_token = -1;
};

std::vector<Bound> bound_for_each(const ExpertWork& work, int experts_each) {
  std::vector<Bound> bound(work.shape.experts / experts_each);
  for (int index = 0; index < std::ssize(work.experts); ++index) {
    if (work.experts[index] < 0) continue;
    Bound& to = bound[work.experts[index] / experts_each];
    const int token = index / work.shape.top_k;
    to.tokens += token == to.last_token ? 0 : 1;
    ++to.choices;
    to.last_token = token;
  }
  return bound;
}

size_t table_bytes(const kernels::ExpertShape& shape, const Bound& bound) {
  const size_t counts = sizeof(uint32_t) * bins_of(shape);
  if (shape.by_expert())
    return counts + sizeof(uint32_t) * shape.capacity * shape.top_k + sizeof(float) * bound.choices;
  const size_t id_bytes = shape.layout == ExpertLayout::Flat ? sizeof(int64_t) : sizeof(int32_t);
  return counts + bound.tokens * (sizeof(int32_t) + shape.top_k * (id_bytes + sizeof(float)));
}

}  // namespace

LinkLoads loads_in_domain(const ExpertWork& work) {
  const kernels::ExpertShape& shape = work.shape;
  LinkLoads loads(shape.ranks);
  const std::vector<Bound> ranks = bound_for_each(work, shape.local_experts);
  for (int rank = 0; rank < shape.ranks; ++rank) {
    const Bound& bound = ranks[rank];
    loads.add(shape.rank, rank, bound.tokens * shape.scaled_row_bytes() + table_bytes(shape, bound));
    loads.add(rank, shape.rank,
              (shape.sends_every_row() ? bound.choices : bound.tokens) * shape.bf16_row_bytes());
  }
  return loads;
}

LinkLoads loads_across_domains(const ExpertWork& work, int domain_ranks) {
  const kernels::RelayShape shape{work.shape, domain_ranks};
  const kernels::DispatchParcel parcel(shape);
  const auto relay_in = [&](int host) { return host * domain_ranks + shape.rank % domain_ranks; };
  LinkLoads loads(shape.ranks);

  const std::vector<Bound> hosts = bound_for_each(work, shape.host_experts());
  for (int host = 0; host < shape.hosts(); ++host) {
    loads.add_on_network(shape.rank, relay_in(host), parcel.entry(static_cast<int>(hosts[host].tokens)));
    loads.add_on_network(relay_in(host), shape.rank, hosts[host].tokens * shape.bf16_row_bytes());
  }

  const std::vector<Bound> ranks = bound_for_each(work, shape.local_experts);
  const size_t counts = sizeof(int32_t) * (shape.local_experts + 1);
  const size_t fetched = sizeof(uint16_t) + parcel.entry_token + sizeof(int32_t) + shape.scaled_row_bytes();
  for (int rank = 0; rank < shape.ranks; ++rank) {
    const int relay = relay_in(rank / domain_ranks);
    loads.add(relay, rank, counts + ranks[rank].tokens * fetched);
    loads.add(rank, relay,
              ranks[rank].choices * sizeof(int32_t) + ranks[rank].tokens * shape.bf16_row_bytes());
  }
  return loads;
}

}  // namespace ringside
