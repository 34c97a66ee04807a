// The way that each pair's traffic takes between hosts, and which pairs can be timed at once.
#pragma once

#include "bench/analysis/cluster/rounds.hpp"
#include "bench/model/fields.hpp"
#include "bench/model/pairs.hpp"

namespace ringside {

// What the library said of one rank's side of a pair. Empty where it said nothing.
struct Route {
  std::string network;
  std::string nics;  // parted by spaces
  bool multi_node_nvlink = false;
};

// From a case's `resolved`.
Route route_of(const Fields& resolved);

// For each pair, the turn in which its bandwidth is timed, from 0. Pairs that share a NIC, or may do so, get
// different turns: side by side they would halve each other's rate. `routes` are in the order of `endpoints`.
std::vector<int> share_out_turns(const PairList& pairs, const std::vector<Endpoint>& endpoints,
                                 const std::vector<Route>& routes);

}  // namespace ringside
