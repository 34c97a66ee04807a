#include "bench/config/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "bench/config/case_rules.hpp"

namespace ringside {
namespace {

// A case has a value where setting the axis to it would leave it the same case.
bool has_value(const Case& c, const Axis& axis, const Setter& set) {
  Case changed = c;
  if (axis.name == "size") changed.count.reset();
  set(changed);
  settle_case(changed);
  return axis.get ? axis.get(changed) == axis.get(c) : case_id(changed) == case_id(c);
}

}  // namespace

bool passes_all(const Case& c, const Settings& filters) {
  return std::all_of(filters.begin(), filters.end(), [&](const AxisValues& only) {
    return only.axis->applies(c) &&
           std::any_of(only.setters.begin(), only.setters.end(),
                       [&](const Setter& set) { return has_value(c, *only.axis, set); });
  });
}

std::optional<std::string> unchecked_part(const Expectation& expectation,
                                          std::span<const Case* const> cases) {
  std::vector<const Case*> selected;
  std::copy_if(cases.begin(), cases.end(), std::back_inserter(selected),
               [&](const Case* c) { return passes_all(*c, expectation.where); });
  if (selected.empty())
    return fmt::format("{}: 'where' selects no case, so nothing would be checked", expectation.place);
  for (const AxisValues& values : expectation.where) {
    if (values.axis->name == "backend" || values.axis->name == "memory") continue;  // these differ by machine
    for (size_t i = 0; i < values.setters.size(); ++i) {
      if (std::none_of(selected.begin(), selected.end(),
                       [&](const Case* c) { return has_value(*c, *values.axis, values.setters[i]); })) {
        return fmt::format("{}: value {} of {} selects no case, so it would not be checked", values.place,
                           i + 1, values.setters.size());
      }
    }
  }
  return std::nullopt;
}

}  // namespace ringside
