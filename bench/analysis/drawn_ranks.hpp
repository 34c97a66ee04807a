// A page cannot hold every rank of every case of a large job. These choose the ones that it draws.
#pragma once

#include "bench/model/result.hpp"

namespace ringside {

// How many ranks each of the report's lists may keep, on a page that has `runs` runs. At least 3.
size_t ranks_drawn_per_list(const Report& report, size_t runs);

// Cuts each list of ranks down to `most`, and drops what the page does not show. From each band of neighbours
// it keeps the fastest, the slowest and the last to start, so that an outlier is never the one to go. Returns
// whether any rank went.
bool keep_drawn_ranks(CaseResult& result, size_t most);

}  // namespace ringside
