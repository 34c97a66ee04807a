// Launches that are copies of one another, and would pass for evidence.
#pragma once

#include <optional>
#include <span>

#include "bench/model/launches.hpp"

namespace ringside {

struct Copy {
  const Launch* first = nullptr;
  const Launch* second = nullptr;
};

// Among the launches of all the sets that ended well. It goes by their figures, so that neither a new name
// nor new formatting hides a copy.
std::optional<Copy> find_copy(std::span<const LaunchSet* const> sets);

// Throws InputError.
void require_no_copies(const LaunchSet& set);

}  // namespace ringside
