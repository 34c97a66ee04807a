// One case's lists of ranks and of groups, as CSV.
#pragma once

#include <string>
#include <string_view>

#include "bench/model/result.hpp"

namespace ringside {

std::string ranks_to_csv(const CaseResult& result);  // of the whole call, and then of each phase
std::string groups_to_csv(const CaseResult& result);

// Each adds to the case's lists and returns the number of rows. Throws InputError that names `source`.
int64_t ranks_from_csv(std::string_view text, std::string_view source, CaseResult& result);
int64_t groups_from_csv(std::string_view text, std::string_view source, CaseResult& result);

}  // namespace ringside
