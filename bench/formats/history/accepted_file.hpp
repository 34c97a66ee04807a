// The file in a folder of nights that says which changes are the new normal.
#pragma once

#include <string_view>

#include "bench/model/history.hpp"

namespace ringside {

inline constexpr const char* kAcceptedFile = "accepted.json";

std::string accepted_to_json(const std::vector<AcceptedLevel>& accepted);

// Passes over fields that it does not know, and throws InputError that names `source`.
std::vector<AcceptedLevel> accepted_from_json(std::string_view text, std::string_view source);

}  // namespace ringside
