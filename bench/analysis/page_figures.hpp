// What the page draws beyond a report: sizes at which bandwidth falls, and a choice of a large job's ranks.
#pragma once

#include "bench/model/result.hpp"
#include "bench/model/shown_run.hpp"

namespace ringside {

// Among cases that differ only in size or tokens, each whose rate is at least a fifth below that of the next
// smaller one, by more than the two interquartile ranges explain.
std::vector<Cliff> find_cliffs(std::span<const CaseResult> cases);

// How many ranks each of the report's lists may keep, on a page that has `runs` runs. At least 3.
size_t ranks_drawn_per_list(const Report& report, size_t runs);

// Cuts each list of ranks down to `most`, and drops what the page does not show. From each band of neighbours
// it keeps the fastest, the slowest and the last to start, so that an outlier is never the one to go. Returns
// whether any rank went.
bool keep_drawn_ranks(CaseResult& result, size_t most);

}  // namespace ringside
