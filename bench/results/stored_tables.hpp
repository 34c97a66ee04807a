// Prints stored runs as their jobs did.
#pragma once

#include "bench/config/criteria_files.hpp"
#include "bench/model/result.hpp"
#include "bench/results/output.hpp"

namespace ringside {

// "5 ok, 1 skipped"
std::string run_tally(const Report& report);

// The paths are those of `read_page`. A run of `links` or `accept` has its diagnosis. Throws InputError.
void print_tables(const std::vector<std::string>& paths, const CriteriaRequest& request,
                  const Console& console);

}  // namespace ringside
