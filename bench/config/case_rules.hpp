// What is asked of a case's axes: the rules that tie them together, and the filters that choose by them.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "bench/config/config.hpp"
#include "bench/ops/op.hpp"

namespace ringside {

// Fills in what one axis takes from another.
void settle_case(Case& c);

// Throws InputError where no backend could run the case, on any number of ranks.
void check_case(const Case& c);

// Why `c` cannot run in a group of `ranks` ranks. Such a case is skipped.
Misfit misfit_among(const Case& c, int ranks);

// The same before the run, for each of its groups. Groups that follow the hosts learn their size only then.
Misfit foreseen_misfit(const Case& c);

bool passes_all(const Case& c, const Settings& filters);

// A message where the expectation, or a value that it lists, selects none of `cases`.
std::optional<std::string> unchecked_part(const Expectation& expectation, std::span<const Case* const> cases);

}  // namespace ringside
