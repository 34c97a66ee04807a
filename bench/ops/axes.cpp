#include "bench/ops/axes.hpp"

#include <algorithm>

#include "bench/ops/backend_table.hpp"
#include "bench/ops/declare_axis.hpp"

namespace ringside {
namespace {

// Ids list their axes in this order, so axes that a case can have together never change places.
std::vector<Axis> collect_axes() {
  std::vector<Axis> all = first_common_axes();
  std::vector<decltype(OpType::axes)> families{nullptr};
  for (const OpType& type : op_types()) {
    if (std::ranges::count(families, type.axes) > 0) continue;
    families.push_back(type.axes);
    for (Axis& axis : type.axes()) {
      axis.applies = [family = type.axes, within_family = axis.applies](const Case& c) {
        return op_type(c.op).axes == family && within_family(c);
      };
      all.push_back(std::move(axis));
    }
  }
  for (Axis& axis : last_common_axes()) all.push_back(std::move(axis));
  std::stable_partition(all.begin(), all.end(), [](const Axis& axis) { return !axis.innermost; });
  for (Axis& axis : all) {
    if (!axis.reported) axis.reported = axis.applies;
    if (!axis.identifies) axis.identifies = axis.applies;
    if (axis.param.empty()) axis.param = axis.name;
  }
  return all;
}

}  // namespace

std::span<const Axis> axes() {
  static const std::vector<Axis> all = collect_axes();
  return all;
}

const Axis& find_axis(std::string_view name) {
  static const std::vector<std::string_view> names = names_of_rows(axes());
  const auto exact = std::ranges::find(names, name);
  return axes()[exact != names.end() ? exact - names.begin() : index_of_name("axis", name, names)];
}

std::string case_id(const Case& c) {
  static const Case defaults;
  std::string id =
      fmt::format("{}/{}/{}/ranks={}", name_of(c.op), name_of(c.backend), name_of(c.memory), c.ranks);
  const auto add = [&](std::string_view name, const Value& value) {
    id += fmt::format("/{}={}", name, to_text(value));
  };
  if (const auto lead = op_type(c.op).lead) {
    for (const auto& [name, value] : lead(c)) add(name, value);
  }
  for (const Axis& axis : axes()) {
    if (axis.role < Role::Call || !axis.identifies(c)) continue;
    if (const Value value = axis.get(c); value != axis.get(defaults)) add(axis.name, value);
  }
  return id;
}

Fields case_params(const Case& c) {
  Fields params{{"ranks", int64_t{c.ranks}}};
  for (const Axis& axis : axes()) {
    if (axis.get && axis.reported(c)) params.emplace_back(axis.param, axis.get(c));
  }
  return params;
}

bool names_a_file(std::string_view text) {
  const std::string name = canonical_name(text.substr(0, text.rfind('#')));
  return name.find('/') != std::string::npos || name.ends_with(".json") || name.ends_with(".csv") ||
         name.ends_with(".tsv") || name.ends_with(".txt") || name.ends_with(".pt");
}

void expect_form(bool holds, std::string_view text, std::string_view form) {
  require(holds, "'{}' should read {}", text, form);
}

int64_t parse_whole(std::string_view text, int64_t least, int64_t most) {
  const int64_t value = parse_quantity(text);
  require(value >= least && value <= most, "{} is not from {} to {}", value, least, most);
  return value;
}

double number_after_colon(std::string_view text, double fallback, double largest) {
  const auto parts = split(text, ':');
  const double value = parts.size() > 1 ? parse_number(parts[1]) : fallback;
  expect_form(parts.size() <= 2 && value >= 0 && value <= largest, text,
              fmt::format("{}:NUMBER, with a number from 0 to {}", parts[0], largest));
  return value;
}

Axis and_then(Axis axis, void (*more)(Case&)) {
  axis.parse = [parse = axis.parse, more](std::string_view text, AxisFiles& files) -> Setter {
    return [set = parse(text, files), more](Case& c) {
      set(c);
      more(c);
    };
  };
  return axis;
}

}  // namespace ringside
