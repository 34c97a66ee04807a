// Measures disjoint pairs, as ordinary cases of `transfer` in groups of two: the latency of all at once,
// and then each direction's bandwidth, in as few turns as leave each pair its NICs to itself.
#pragma once

#include <functional>

#include "bench/formats/cluster/pairs_csv.hpp"
#include "bench/measure/links/link_map.hpp"
#include "bench/measure/runner.hpp"

namespace ringside {

class LinkProbe {
 public:
  // `base` gives the backend, the memory, the size and how to sample. With `all_at_once` no pair waits for a
  // turn.
  LinkProbe(Runner& runner, World& world, const LinkMap& map, Case base, bool all_at_once)
      : runner_(runner), world_(world), map_(map), base_(std::move(base)), all_at_once_(all_at_once) {}

  // Collective. From here on a message is large enough to fill the fastest of these pairs' links, and no
  // larger, so that a slow network does not take hours. Returns its bytes. Throws as `measure` does.
  int64_t fit_size(const PairList& pairs);

  // Collective. On rank 0, two rows for each pair. Where a case fails, every row has its status. Throws
  // TimedOut, on every rank, where a kernel gave up waiting. `begin_turn` is called before each turn but the
  // first.
  std::vector<LinkRow> measure(const PairList& pairs, const std::function<void()>& begin_turn);

  // The worst of all the rounds so far.
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

 private:
  Case case_for(const PairList& pairs);
  Outcome run(const Plan& plan);
  std::vector<Route> gather_routes();
  [[nodiscard]] LinkRow row_for(int from, int to, const std::vector<Route>& routes) const;

  Runner& runner_;
  World& world_;
  const LinkMap& map_;
  Case base_;
  bool all_at_once_;
  std::vector<CaseResult> results_;  // of the last plan
  Outcome outcome_;
};

}  // namespace ringside
