// Who takes part in `links`, in which rounds, and over what kind of path.
#pragma once

#include "bench/analysis/cluster/rounds.hpp"
#include "bench/model/pairs.hpp"
#include "bench/runtime/machine.hpp"

namespace ringside {

// Pairs are of places in `endpoints`.
class LinkMap {
 public:
  // A host is measured through its first rank. `within_hosts` leaves out the pairs that cross hosts.
  LinkMap(const Machine& machine, bool by_host, bool within_hosts);

  [[nodiscard]] const std::vector<Endpoint>& endpoints() const { return endpoints_; }
  [[nodiscard]] int rank_of(int endpoint) const { return ranks_[endpoint]; }
  [[nodiscard]] int rounds() const;
  [[nodiscard]] Pairs round(int number) const;

  // NET between hosts. Within one, the path between the GPUs; or for host memory SHM, and SYS across NUMA
  // nodes.
  [[nodiscard]] std::string path(int a, int b, const Topology& topology, Memory memory) const;

 private:
  struct Place {
    size_t host;
    size_t local_rank;
  };

  std::vector<Endpoint> endpoints_;
  std::vector<int> ranks_;
  std::vector<Place> places_;
  std::vector<std::vector<int>> pools_;  // endpoints meet only within a pool
};

}  // namespace ringside
