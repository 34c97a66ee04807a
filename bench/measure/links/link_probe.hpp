// Measures disjoint pairs, as ordinary cases of all_to_all_v in groups of two: the latency of all at once,
// and then each direction's bandwidth, in as few turns as leave each pair its NICs to itself.
#pragma once

#include <functional>

#include "bench/formats/cluster/pairs_csv.hpp"
#include "bench/measure/links/link_map.hpp"
#include "bench/measure/runner.hpp"

namespace ringside {

class LinkProbe : CaseListener {
 public:
  // `base` gives the backend, the memory, the size and how to sample.
  LinkProbe(Runner& runner, World& world, const LinkMap& map, Case base)
      : runner_(runner), world_(world), map_(map), base_(std::move(base)) {}

  // Collective. On rank 0, two rows for each pair. Where a case fails, every row has its status. Throws
  // TimedOut, on every rank, where a kernel gave up waiting. `begin_turn` is called before each turn but the
  // first.
  std::vector<LinkRow> measure(const Pairs& pairs, const std::function<void()>& begin_turn);

  // The worst of all the rounds so far.
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

 private:
  void begin(const CaseResult& /*unmeasured*/) override {}
  void end(const CaseResult& result, const Timeline& /*timeline*/) override { results_.push_back(result); }

  Case case_for(const Pairs& pairs);
  Outcome run(const Plan& plan);
  std::vector<Route> gather_routes();
  std::vector<int> agree_on_turns(const Pairs& pairs, const std::vector<Route>& routes);
  [[nodiscard]] LinkRow row_for(int from, int to, const std::vector<Route>& routes) const;

  Runner& runner_;
  World& world_;
  const LinkMap& map_;
  Case base_;
  int lists_ = 0;
  std::vector<CaseResult> results_;  // of the last plan
  Outcome outcome_;
};

}  // namespace ringside
