#include "bench/cli/sweep_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "bench/cli/install_tree.hpp"
#include "bench/ops/op.hpp"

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

enum Heading : uint8_t { kCall, kCollectives, kExperts, kOtherOperations, kBackends, kTiming };
constexpr auto kHeadings = name_list(
    "What to measure (each axis takes a value, a list A,B or a range FROM:TO:xFACTOR or FROM:TO:+STEP)",
    "Collectives", "Expert exchanges", "Other operations", "Backends", "Timing");

Heading heading_of(const Axis& axis) {
  for (const OpType& type : op_types()) {
    if (type.axes == nullptr || std::ranges::count(type.axes(), axis.name, &Axis::name) == 0) continue;
    if (type.collective) return kCollectives;
    return &type == &op_type(Op::ExpertParallel) ? kExperts : kOtherOperations;
  }
  if (axis.role == Axis::Role::Tuning || axis.name == "plugin") return kBackends;
  return axis.role == Axis::Role::Way || axis.role == Axis::Role::Effort ? kTiming : kCall;
}

}  // namespace

std::vector<Option> SweepFlags::options(std::vector<Option> own) {
  // Under each heading, the axes that lead a case's id come first.
  std::multimap<std::pair<Heading, bool>, Option> in_order;
  for (size_t i = 0; i < axes().size(); ++i) {
    const Axis& axis = axes()[i];
    const Heading heading = heading_of(axis);
    in_order.emplace(std::pair(heading, axis.role != Axis::Role::Lead),
                     Option{flag_names(axis), axis.type == Axis::Type::Switch ? "true|false" : "",
                            help_of(axis), &axis_values_[i], false, std::string(kHeadings[heading])});
  }
  own.push_back(
      {"--only", "AXIS=VALUES", "keep only the cases with one of these values; may repeat", &only_});

  std::vector<Option> all{
      {"CONFIG", "",
       "a JSON sweep config, or a bundled one's name; without one, the flags alone give the sweep",
       &config_}};
  for (const auto& entry : in_order) all.push_back(entry.second);
  const auto after_the_call = std::ranges::find(all, kHeadings[kCollectives], &Option::group);
  for (Option& option : own) option.group = "Other options";
  all.insert(after_the_call, own.begin(), own.end());
  return all;
}

SweepRequest SweepFlags::request() const {
  SweepRequest request{config_ ? find_config(*config_) : "", {}, only_};
  for (size_t i = 0; i < axes().size(); ++i) {
    if (axis_values_[i]) request.flags.emplace_back(axes()[i].name, *axis_values_[i]);
  }
  return request;
}

}  // namespace ringside
