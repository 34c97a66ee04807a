// JSON as users write it and as Ringside writes it.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace ringside {

using Json = nlohmann::ordered_json;

// For a document that is too large to hold, either as text or as values.
struct JsonStream {
  std::function<std::string_view()> more_text;  // what follows the text so far; empty at the end
  std::string_view list;                        // a member of the document, which is left empty
  std::function<void(const Json&)> take;        // gets each item of that list
};

// Comments are allowed; a repeated key and nesting past 64 levels are not. Throws InputError that names
// `source`.
Json parse_json(std::string_view text, std::string_view source, const JsonStream& stream = {});

// On one line where `indent` is negative. Bytes that are not UTF-8 are replaced.
std::string dump_json(const Json& value, int indent = -1);

}  // namespace ringside
