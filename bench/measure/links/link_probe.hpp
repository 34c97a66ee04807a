// Measures disjoint pairs at once, as three ordinary cases of all_to_all_v in groups of two.
#pragma once

#include "bench/formats/cluster/pairs_csv.hpp"
#include "bench/measure/links/link_map.hpp"
#include "bench/measure/runner.hpp"

namespace ringside {

class LinkProbe : CaseListener {
 public:
  // `base` gives the backend, the memory, the size and how to sample.
  LinkProbe(Runner& runner, World& world, const LinkMap& map, Case base)
      : runner_(runner), world_(world), map_(map), base_(std::move(base)) {}

  // Collective. Two rows for each pair, with figures on rank 0. Where a case fails, every row has its status.
  // Throws TimedOut, on every rank, where a kernel gave up waiting.
  std::vector<LinkRow> measure(const Pairs& pairs);

  // The worst of all the rounds so far.
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

 private:
  void begin(const CaseResult& /*unmeasured*/) override {}
  void end(const CaseResult& result, const Timeline& /*timeline*/) override { results_.push_back(result); }

  Plan plan_for(const Pairs& pairs);

  Runner& runner_;
  World& world_;
  const LinkMap& map_;
  Case base_;
  int lists_ = 0;
  std::vector<CaseResult> results_;
  Outcome outcome_;
};

}  // namespace ringside
