// One run as a page shows it.
#pragma once

#include "bench/model/criteria.hpp"
#include "bench/model/shown_run.hpp"

namespace ringside {

struct RunShowing {
  size_t runs_on_page = 1;
  bool thins_small_jobs = false;       // or else they have every rank drawn
  const Criteria* criteria = nullptr;  // for its diagnosis; with none it has no verdict
};

// The label is the set's path. `pairs` is the table of a run of `links`, or null. Throws InputError.
ShownRun show_run(LaunchSet set, const PairResults* pairs, const RunShowing& showing);

}  // namespace ringside
