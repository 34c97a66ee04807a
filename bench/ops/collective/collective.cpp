#include "bench/ops/collective/collective.hpp"

#include <algorithm>

#include "bench/ops/backend_table.hpp"
#include "bench/ops/declare_axis.hpp"

namespace ringside {
namespace {

using Flow = Collective::Flow;
using Params = CollectiveParams;

bool has_data(const Case& c) { return definition_of(c.op).flow != Flow::None; }
bool is_paired(const Case& c) { return definition_of(c.op).flow == Flow::Pairs; }
bool is_uneven(const Case& c) { return definition_of(c.op).uneven; }

// MPI has a form of its own for an exchange in place.
bool can_be_aliased(const Case& c) {
  return collective_of(c).in_place && is_exchange(c.op) && !is_uneven(c) && backend_type(c.backend).aliases;
}

Traffic traffic_of_matrix(const std::shared_ptr<const NumberTable>& matrix) {
  std::vector<int64_t> sent(matrix->columns);
  std::vector<int64_t> received(matrix->columns);
  for (size_t i = 0; i < matrix->values.size(); ++i) {
    sent[i / matrix->columns] += matrix->values[i];
    received[i % matrix->columns] += matrix->values[i];
  }
  return {.matrix = matrix, .busiest_bytes = std::max(std::ranges::max(sent), std::ranges::max(received))};
}

Traffic parse_traffic(std::string_view text, AxisFiles& files) {
  if (names_a_file(text)) return traffic_of_matrix(files.traffic(std::string(text)));
  const auto parts = split(text, ':');
  const bool skewed = index_of_name("traffic", parts[0], name_list("skew", "uniform")) == 0;
  expect_form(skewed || parts.size() == 1, text, "uniform");
  return {.skew = skewed ? number_after_colon(text, 1, 8) : 0};
}

std::string show_traffic(const Traffic& traffic) {
  if (traffic.matrix) return "matrix:" + traffic.matrix->digest;
  return traffic.skew == 0 ? "uniform" : fmt::format("skew:{}", traffic.skew);
}

std::vector<Axis> own_axes() {
  static constexpr auto kWays = name_list("forward", "backward", "both");
  return {
      choice_axis({"reduce_op", "the reduction", [](const Case& c) { return reduces(c.op); }},
                  &Params::reduce_op),
      whole_axis({"root", "the root's rank within its group", [](const Case& c) { return has_root(c.op); }},
                 &Params::root, 0, 1 << 24),
      switch_axis({"in_place", "input and output share a buffer",
                   [](const Case& c) { return has_data(c) && !is_paired(c); }},
                  &Params::in_place),
      switch_axis(
          {"aliased", "exchange in place with no copy, as nccl-tests does; only damaged data then shows",
           can_be_aliased},
          &Params::aliased),
      text_axis({.name = "traffic",
                 .help = "uniform, skew:EXPONENT, or the path of a matrix of bytes",
                 .applies = is_uneven,
                 .governs = true},
                &Params::traffic, parse_traffic, show_traffic),
      choice_axis(
          {"way", "a transfer goes forward from the first half of the ranks to the second", is_paired},
          &Params::way, kWays),
  };
}

SharedAxes shared_axes(const Case& c) {
  const Traffic& traffic = collective_of(c).traffic;
  return {.size = has_data(c) && !traffic.matrix,
          .dtype = has_data(c),
          .seed = is_uneven(c) && !traffic.matrix && traffic.skew != 0,
          .group = true,
          .fused = has_data(c)};
}

// By nccl-tests' rules.
Extent extent(const Case& c, int ranks) {
  if (!has_data(c)) return {};
  if (const Traffic& traffic = collective_of(c).traffic; traffic.matrix) return {0, traffic.busiest_bytes};
  const auto element_bytes = static_cast<int64_t>(size_of(c.dtype));
  const int64_t parts = counts_per_rank(c.op) ? ranks : 1;
  int64_t count = c.size_bytes / element_bytes / parts;
  if (counts_per_rank(c.op)) count -= count % (16 / element_bytes);
  count = c.count.value_or(count);
  return {count, count * parts * element_bytes};
}

void check(const Case& c) {
  const auto& matrix = collective_of(c).traffic.matrix;
  if (!matrix) return;
  for (const int64_t bytes : matrix->values) {
    require(bytes % static_cast<int64_t>(size_of(c.dtype)) == 0,
            "the traffic matrix has {} bytes, which is no whole number of {}", bytes, name_of(c.dtype));
  }
}

Misfit misfit(const Case& c, int ranks) {
  const Params& own = collective_of(c);
  if (own.root >= ranks) return {fmt::format("root {} is not among {} ranks", own.root, ranks)};
  if (own.traffic.matrix && own.traffic.matrix->columns != static_cast<size_t>(ranks))
    return {fmt::format("the traffic matrix is for {} ranks, not {}", own.traffic.matrix->columns, ranks)};
  // `links` lets the ranks that have no partner in a round rest, each in a group of its own.
  if (is_paired(c) && ranks % 2 != 0 && !c.group.listed)
    return {fmt::format("a transfer needs an even number of ranks, not {}", ranks)};
  return {};
}

}  // namespace

OpType collective_op(std::string_view name, Collective definition) {
  return {.name = name,
          .collective = definition,
          .axes = own_axes,
          .shared = shared_axes,
          .extent = extent,
          .lead = definition.flow == Flow::None ? nullptr : size_lead,
          .check = check,
          .misfit = misfit,
          .workload = make_collective_workload};
}

Collective definition_of(Op op) { return op_type(op).collective.value_or(Collective{.flow = Flow::None}); }

bool has_root(Op op) {
  const Flow flow = definition_of(op).flow;
  return flow == Flow::FromRoot || flow == Flow::ToRoot;
}

bool counts_per_rank(Op op) { return definition_of(op).splits || definition_of(op).joins; }

bool is_exchange(Op op) {
  const Collective definition = definition_of(op);
  return (definition.splits && definition.joins) || definition.flow == Flow::Ring;
}

double bus_factor(Op op, int ranks) {
  const double others = static_cast<double>(ranks - 1) / ranks;
  if (op == Op::AllReduce) return 2 * others;
  return counts_per_rank(op) ? others : 1;
}

}  // namespace ringside
