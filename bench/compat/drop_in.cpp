#include "bench/compat/drop_in.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/model/axes.hpp"

namespace ringside::compat {

void Warnings::print_new(const CaseResult& result) {
  const std::string warning = field_text(result.resolved, "warning");
  if (!warning.empty() && printed_.insert(warning).second) print(fmt::format("# warning: {}\n", warning));
}

std::string settings_of(const Case& c, std::initializer_list<std::string_view> axis_names,
                        const Case* inherited) {
  std::string members;
  for (const Axis& axis : axes()) {
    if (std::count(axis_names.begin(), axis_names.end(), axis.name) == 0 || !axis.applies(c)) continue;
    if (inherited != nullptr && axis.get(*inherited) == axis.get(c)) continue;
    const Value value = axis.get(c);
    const char* quote = std::holds_alternative<std::string>(value) ? "\"" : "";
    members += fmt::format(R"("{0}":{1}{2}{1},)", axis.name, quote, to_text(value));
  }
  return members;
}

}  // namespace ringside::compat
