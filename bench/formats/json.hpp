// JSON as users write it and as Ringside writes it.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace ringside {

using Json = nlohmann::ordered_json;

// Comments are allowed; a repeated key and nesting past 64 levels are not. Throws InputError that names
// `source`.
Json parse_json(std::string_view text, std::string_view source);

// On one line where `indent` is negative. Bytes that are not UTF-8 are replaced.
std::string dump_json(const Json& value, int indent = -1);

}  // namespace ringside
