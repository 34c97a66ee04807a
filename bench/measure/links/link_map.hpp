// Who takes part in `links`, in which rounds, and over what kind of path.
#pragma once

#include "bench/measure/links/route.hpp"
#include "bench/model/result.hpp"

namespace ringside {

enum class Pairing : uint8_t {
  Rails,       // each rank with those that have its local rank on the other hosts
  AllRanks,    // each rank with every other
  WithinHosts  // each rank with the others on its host
};

// Pairs are of places in `endpoints`, which has every rank in the order of the ranks.
class LinkMap {
 public:
  LinkMap(const RunInfo& run, Pairing pairing, Memory memory, Schedule schedule = Schedule::AllPairs);

  [[nodiscard]] const std::vector<Endpoint>& endpoints() const { return endpoints_; }
  [[nodiscard]] size_t pools() const { return pools_.size(); }
  [[nodiscard]] int rounds() const;
  [[nodiscard]] PairList round(int number) const;

  // Between hosts NET, or MNNVL where the sender's route says so. Within one, the path between the GPUs; or
  // for host memory SHM, and SYS across NUMA nodes.
  [[nodiscard]] std::string path(int from, int to, const Route& route, const Topology& topology) const;

  // The NIC that the route names, or else the nearest ones to the rank's GPU or CPUs.
  [[nodiscard]] Nic nic(int end, const Route& route, const Topology& topology) const;

 private:
  [[nodiscard]] const RankPlace& place(int end, const Topology& topology) const;

  Memory memory_;
  Schedule schedule_;
  std::vector<Endpoint> endpoints_;
  std::vector<size_t> hosts_;            // each endpoint's place among the hosts
  std::vector<std::vector<int>> pools_;  // endpoints meet only within a pool
};

}  // namespace ringside
