// Every operation. The first rows are in the order of `Op`; a new one goes at the end.
#include "bench/ops/collective/collective.hpp"

namespace ringside {

OpType expert_op();
OpType replay_op();
OpType gemm_op();
OpType copy_op();

std::span<const OpType> op_types() {
  using Flow = Collective::Flow;
  static const std::array table{
      collective_op("all_reduce", {.reduces = true}),
      collective_op("all_gather", {.joins = true}),
      collective_op("reduce_scatter", {.reduces = true, .splits = true}),
      collective_op("broadcast", {.flow = Flow::FromRoot}),
      collective_op("reduce", {.flow = Flow::ToRoot, .reduces = true}),
      collective_op("all_to_all", {.splits = true, .joins = true}),
      collective_op("all_to_all_v", {.splits = true, .joins = true, .uneven = true}),
      collective_op("gather", {.flow = Flow::ToRoot, .joins = true}),
      collective_op("scatter", {.flow = Flow::FromRoot, .splits = true}),
      collective_op("send_recv", {.flow = Flow::Ring}),
      collective_op("barrier", {.flow = Flow::None}),
      expert_op(),
      replay_op(),
      collective_op("transfer", {.flow = Flow::Pairs}),
      gemm_op(),
      copy_op(),
  };
  return table;
}

const OpType& op_type(Op op) { return op_types()[static_cast<size_t>(op)]; }

std::span<const std::string_view> op_names() {
  static const std::vector<std::string_view> names = names_of_rows(op_types());
  return names;
}

}  // namespace ringside
