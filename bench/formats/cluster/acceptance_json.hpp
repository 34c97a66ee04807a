// accept.json. Secrets are removed both in writing and in reading.
#pragma once

#include <string_view>

#include "bench/model/acceptance.hpp"

namespace ringside {

std::string acceptance_to_json(Acceptance acceptance);

// Passes over fields that it does not know, and throws InputError that names `source`.
Acceptance acceptance_from_json(std::string_view text, std::string_view source);

}  // namespace ringside
