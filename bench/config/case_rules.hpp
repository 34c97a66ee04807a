// The rules that tie a case's axes to each other and to the rank count.
#pragma once

#include "bench/model/case.hpp"

namespace ringside {

// For a case whose model was named and whose routing was not: a model that limits a token to some groups of
// experts routes so. Where the case is `reshaped`, with experts or a top_k of its own, the groups may no
// longer fit, and then the routing stays uniform.
void take_model_routing(Case& c, bool reshaped);

// Fills in what one axis takes from another.
void settle_case(Case& c);

// Throws InputError where no backend could run the case, on any number of ranks.
void check_case(const Case& c);

// Why `c` cannot run in a group of `ranks` ranks, or an empty string. Such a case is skipped.
std::string rank_count_problem(const Case& c, int ranks);

// The same before the run, for each of its groups. Groups that follow the hosts learn their size only then.
std::string foreseen_skip(const Case& c);

}  // namespace ringside
