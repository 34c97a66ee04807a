#include "bench/measure/links/route.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "bench/model/text.hpp"

namespace ringside {
namespace {

// The NICs that one host has in use in one turn.
class BusyNics {
 public:
  [[nodiscard]] bool has_room_for(const Route& route) const {
    if (route.nics.empty()) return !all_ && names_.empty();
    return !all_ &&
           std::ranges::none_of(split(route.nics, ' '), [&](auto nic) { return names_.contains(nic); });
  }

  void add(const Route& route) {
    all_ |= route.nics.empty();
    for (const std::string_view nic : split(route.nics, ' ')) names_.insert(nic);
  }

 private:
  bool all_ = false;  // a rank whose NIC is not known may be using any
  std::set<std::string_view> names_;
};

}  // namespace

// NCCL also turns multi-node NVLink on between two partitions of a rack, and then uses the NICs after all.
Route route_of(const Fields& resolved) {
  const std::string nics = field_text(resolved, "nics");
  return {field_text(resolved, "network"), nics, find_field(resolved, "mnnvl") != nullptr && nics.empty()};
}

std::vector<int> share_out_turns(const PairList& pairs, const std::vector<Endpoint>& endpoints,
                                 const std::vector<Route>& routes) {
  std::map<std::pair<int, std::string_view>, BusyNics> busy;  // by turn and host
  std::vector<int> turns;
  for (const auto& [a, b] : pairs) {
    int& turn = turns.emplace_back(0);
    if (endpoints[a].host == endpoints[b].host || routes[a].multi_node_nvlink) continue;
    const auto nics_at = [&](int end) -> BusyNics& { return busy[{turn, endpoints[end].host}]; };
    while (!nics_at(a).has_room_for(routes[a]) || !nics_at(b).has_room_for(routes[b])) ++turn;
    nics_at(a).add(routes[a]);
    nics_at(b).add(routes[b]);
  }
  return turns;
}

}  // namespace ringside
