// The bytes that one call sends between a team's ranks.
#pragma once

#include <algorithm>
#include <vector>

#include "bench/model/case.hpp"

namespace ringside {

// One rank's. It has a port on the links that map memory, and another on the network.
struct RankLoad {
  int64_t sent = 0;
  int64_t received = 0;
  int64_t network_sent = 0;
  int64_t network_received = 0;

  // A port carries both directions at once.
  [[nodiscard]] int64_t busiest_port() const {
    return std::max({sent, received, network_sent, network_received});
  }

  RankLoad& operator+=(const RankLoad& more) {
    sent += more.sent;
    received += more.received;
    network_sent += more.network_sent;
    network_received += more.network_received;
    return *this;
  }
};

class LinkLoads {
 public:
  explicit LinkLoads(int ranks) : ranks_(ranks) {}

  void add(int from, int to, size_t bytes) {
    if (from == to) return;
    ranks_[from].sent += static_cast<int64_t>(bytes);
    ranks_[to].received += static_cast<int64_t>(bytes);
  }

  void add_on_network(int from, int to, size_t bytes) {
    if (from == to) return;
    ranks_[from].network_sent += static_cast<int64_t>(bytes);
    ranks_[to].network_received += static_cast<int64_t>(bytes);
  }

  [[nodiscard]] int64_t busiest_port() const {
    return std::ranges::max(ranks_, {}, &RankLoad::busiest_port).busiest_port();
  }

  [[nodiscard]] RankLoad total() const { return sum_of(ranks_); }

  // Collective over the world. This rank's load, where each rank has added a share of the call's bytes.
  [[nodiscard]] RankLoad own_load(const Team& team) const { return sum_of(team.all_to_all(ranks_)); }

 private:
  static RankLoad sum_of(const std::vector<RankLoad>& loads) {
    RankLoad sum;
    for (const RankLoad& load : loads) sum += load;
    return sum;
  }

  std::vector<RankLoad> ranks_;
};

}  // namespace ringside
