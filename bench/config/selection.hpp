// Choosing cases by their axes, as --only and an expectation's `where` do.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "bench/config/config.hpp"

namespace ringside {

bool passes_all(const Case& c, const Settings& filters);

// A message where the expectation, or a value that it lists, selects none of `cases`.
std::optional<std::string> unchecked_part(const Expectation& expectation, std::span<const Case* const> cases);

}  // namespace ringside
