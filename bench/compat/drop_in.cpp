#include "bench/compat/drop_in.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/ops/axes.hpp"

namespace ringside::compat {

std::optional<BackendKind> named_backend() {
  const std::string named = variable("RINGSIDE_BACKEND");
  if (named.empty()) return std::nullopt;
  const auto built_in = find_axis("backend").choices.first(static_cast<size_t>(BackendKind::Plugin));
  return static_cast<BackendKind>(index_of_name("RINGSIDE_BACKEND", named, built_in));
}

Case case_on_backend(const Gpus& gpus, BackendKind by_default) {
  Case c;
  c.backend = named_backend().value_or(by_default);
  c.memory = c.backend == BackendKind::Mpi && !gpus.problem.empty() ? Memory::Host : Memory::Device;
  return c;
}

std::string settings_of(const Case& c, std::initializer_list<std::string_view> axis_names,
                        const Case* inherited) {
  std::string members;
  for (const Axis& axis : axes()) {
    if (std::ranges::count(axis_names, axis.name) == 0 || !axis.applies(c)) continue;
    if (inherited != nullptr && axis.get(*inherited) == axis.get(c)) continue;
    const Value value = axis.get(c);
    const char* quote = std::holds_alternative<std::string>(value) ? "\"" : "";
    members += fmt::format(R"("{0}":{1}{2}{1},)", axis.name, quote, to_text(value));
  }
  return members;
}

}  // namespace ringside::compat
