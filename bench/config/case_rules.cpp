#include "bench/config/case_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "bench/ops/backend_table.hpp"
#include "bench/ops/declare_axis.hpp"

namespace ringside {
namespace {

// The first group, the one in which the last round of ranks ends, and the last.
std::vector<int> stride_sizes(const Grouping& group, int64_t ranks) {
  const int64_t run = group.run;
  const int64_t round = run * group.width;
  const int64_t left = ranks % round;
  std::vector<int> sizes;
  for (const int64_t index : {int64_t{0}, left / run, int64_t{group.width} - 1}) {
    const int64_t size = ranks / round * run + std::clamp<int64_t>(left - index * run, 0, run);
    if (size > 0) sizes.push_back(static_cast<int>(size));
  }
  return sizes;
}

// A whole block, and the longest and the shortest of those in the last round of ranks.
std::vector<int> block_sizes(const Grouping& group, int64_t ranks) {
  const int64_t round = int64_t{group.run} * group.width;
  const int64_t left = ranks % round;
  std::vector<int> sizes;
  for (const int64_t size :
       {ranks >= round ? group.width : int64_t{0}, (left + group.run - 1) / group.run, left / group.run}) {
    if (size > 0) sizes.push_back(static_cast<int>(size));
  }
  return sizes;
}

// The sizes that the groups can have. None where they depend on the hosts.
std::vector<int> group_sizes(const Grouping& group, int ranks) {
  switch (group.kind) {
    case Grouping::Kind::All:
      return {ranks};
    case Grouping::Kind::Block:
      return block_sizes(group, ranks);
    case Grouping::Kind::Stride:
      return stride_sizes(group, ranks);
    default:
      return {};
  }
}

// A case has a value where setting the axis to it would leave it the same case.
bool has_value(const Case& c, const Axis& axis, const Setter& set) {
  Case changed = c;
  set(changed);
  settle_case(changed);
  return axis.get ? axis.get(changed) == axis.get(c) : case_id(changed) == case_id(c);
}

}  // namespace

void settle_case(Case& c) {
  if (const auto settle = op_type(c.op).settle) settle(c);
}

void check_case(const Case& c) {
  if (const auto check = op_type(c.op).check) check(c);
  require(!backend_type(c.backend).needs_plugin || !c.tuning.plugin.empty(),
          "the plugin backend needs the axis 'plugin': its library's path");
  require(c.sampling.batch % c.tuning.fused == 0,
          "a batch of {} calls is no whole number of groups of {} (fused)", c.sampling.batch, c.tuning.fused);
  require(!c.beside || c.tuning.fused == 1,
          "calls beside GEMMs are timed one by one, so they cannot be fused");
  require(!c.count || *c.count <= (int64_t{1} << 56) / c.ranks, "the count is too large for {} ranks",
          c.ranks);
}

Misfit misfit_among(const Case& c, int ranks) {
  const auto misfit = op_type(c.op).misfit;
  Misfit found = misfit == nullptr ? Misfit{} : misfit(c, ranks);
  if (!found.reason.empty() && c.is_grouped()) found.reason += " in a group";
  return found;
}

Misfit foreseen_misfit(const Case& c) {
  for (const int ranks : group_sizes(c.group, c.ranks)) {
    if (Misfit found = misfit_among(c, ranks); !found.reason.empty()) return found;
  }
  return {};
}

bool passes_all(const Case& c, const Settings& filters) {
  return std::ranges::all_of(filters, [&](const AxisValues& only) {
    return only.axis->applies(c) && std::ranges::any_of(only.setters, [&](const Setter& set) {
             return has_value(c, *only.axis, set);
           });
  });
}

std::optional<std::string> unchecked_part(const Expectation& expectation,
                                          std::span<const Case* const> cases) {
  std::vector<const Case*> selected;
  std::ranges::copy_if(cases, std::back_inserter(selected),
                       [&](const Case* c) { return passes_all(*c, expectation.where); });
  if (selected.empty())
    return fmt::format("{}: 'where' selects no case, so nothing would be checked", expectation.place);
  for (const AxisValues& values : expectation.where) {
    if (values.axis->role == Axis::Role::Place) continue;  // these differ by machine
    for (size_t i = 0; i < values.setters.size(); ++i) {
      if (std::ranges::none_of(
              selected, [&](const Case* c) { return has_value(*c, *values.axis, values.setters[i]); })) {
        return fmt::format("{}: value {} of {} selects no case, so it would not be checked", values.place,
                           i + 1, values.setters.size());
      }
    }
  }
  return std::nullopt;
}

}  // namespace ringside
