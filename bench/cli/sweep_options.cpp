#include "bench/cli/sweep_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/cli/install_tree.hpp"

namespace ringside {
namespace {

std::string flag_names(const Axis& axis) {
  std::string dashed(axis.name);
  std::ranges::replace(dashed, '_', '-');
  return dashed == axis.name ? "--" + dashed : fmt::format("--{},--{}", dashed, axis.name);
}

std::string help_of(const Axis& axis) {
  std::string help(axis.help);
  if (!axis.choices.empty()) help += fmt::format(": {}", fmt::join(axis.choices, ", "));
  // A size has no one default, and nor has the count that stands for it.
  const bool fixed_default = axis.get && axis.role != Axis::Role::Place && axis.replaces.empty();
  return fixed_default ? fmt::format("{} [{}]", help, to_text(axis.get(Case{}))) : help;
}

}  // namespace

std::vector<Option> SweepFlags::options(std::vector<Option> own) {
  own.push_back({"CONFIG", "",
                 "a JSON sweep config, or a bundled one's name; without one, the flags alone give the sweep",
                 &config_});
  own.push_back(
      {"--only", "AXIS=VALUES", "keep only the cases with one of these values; may repeat", &only_});
  for (size_t i = 0; i < axes().size(); ++i) {
    const Axis& axis = axes()[i];
    own.push_back({flag_names(axis), axis.type == Axis::Type::Switch ? "true|false" : "", help_of(axis),
                   &axis_values_[i], false,
                   "Axes (each takes a value, a list A,B or a range FROM:TO:xFACTOR or FROM:TO:+STEP)"});
  }
  return own;
}

SweepRequest SweepFlags::request() const {
  SweepRequest request{config_ ? find_config(*config_) : "", {}, only_};
  for (size_t i = 0; i < axes().size(); ++i) {
    if (axis_values_[i]) request.flags.emplace_back(axes()[i].name, *axis_values_[i]);
  }
  return request;
}

}  // namespace ringside
