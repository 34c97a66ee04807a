// The rules that tie a case's axes to each other and to the rank count.
#pragma once

#include "bench/model/case.hpp"

namespace ringside {

// Fills in what one axis takes from another.
void settle_case(Case& c);

// Throws InputError where no backend could run the case.
void check_case(const Case& c);

// Why `c` cannot run among `ranks` ranks, or an empty string. Groups learn their size only at run time.
std::string rank_count_problem(const Case& c, int ranks);

}  // namespace ringside
