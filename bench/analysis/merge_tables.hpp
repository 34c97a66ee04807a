// From the tables of one imported file to the runs that they amount to.
#pragma once

#include <vector>

#include "bench/model/result.hpp"

namespace ringside {

// Rows of one table that have the same id become the samples of one case. A table joins the first run that
// has none of its cases, so different collectives make one run, and a repeated one makes a run for each
// launch.
std::vector<Report> merge_tables(const std::vector<Report>& tables);

}  // namespace ringside
