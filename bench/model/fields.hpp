// An ordered list of named scalars: a case's parameters, what was resolved, versions, settings.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace ringside {

using Value = std::variant<bool, int64_t, double, std::string>;
using Fields = std::vector<std::pair<std::string, Value>>;

std::string to_text(const Value& value);

// Null where there is no such field.
const Value* find_field(const Fields& fields, std::string_view name);

// Empty where there is no such field.
std::string field_text(const Fields& fields, std::string_view name);

// 0 where there is no such field, or it is not a whole number.
int64_t whole_field(const Fields& fields, std::string_view name);

}  // namespace ringside
