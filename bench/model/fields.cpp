#include "bench/model/fields.hpp"

#include <fmt/core.h>

namespace ringside {

std::string to_text(const Value& value) {
  return std::visit([](const auto& scalar) { return fmt::format("{}", scalar); }, value);
}

const Value* find_field(const Fields& fields, std::string_view name) {
  for (const auto& [key, value] : fields) {
    if (key == name) return &value;
  }
  return nullptr;
}

std::string field_text(const Fields& fields, std::string_view name) {
  const Value* value = find_field(fields, name);
  return value == nullptr ? std::string() : to_text(*value);
}

int64_t whole_field(const Fields& fields, std::string_view name) {
  const auto* value = std::get_if<int64_t>(find_field(fields, name));
  return value == nullptr ? 0 : *value;
}

}  // namespace ringside
