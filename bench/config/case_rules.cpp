#include "bench/config/case_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/model/call_order.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

template <class... Args>
void require(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

void check_routing(const Routing& routing, const ModelShape& model) {
  if (routing.kind == Routing::Kind::GroupLimited) {
    require(model.experts % routing.groups == 0 && routing.top_groups <= routing.groups &&
                model.experts / routing.groups * routing.top_groups >= model.top_k,
            "cannot choose {} of {} experts from {} of {} equal groups; write group_limited:GROUPS:CHOSEN",
            model.top_k, model.experts, routing.top_groups, routing.groups);
  }
  if (!routing.recorded) return;
  const std::vector<int64_t>& values = routing.recorded->values;
  const auto columns = static_cast<int64_t>(routing.recorded->columns);
  if (routing.kind == Routing::Kind::Counts) {
    require(routing.sparse ? columns <= model.experts : columns == model.experts,
            "the recorded counts are for {} experts, but the model has {}", columns, model.experts);
    const auto used = std::count_if(values.begin(), values.end(), [](int64_t count) { return count > 0; });
    require(used >= model.top_k, "the recorded counts use {} experts, fewer than top_k {}", used,
            model.top_k);
  } else {
    require(columns == model.top_k, "the recorded tokens have {} ids each, but top_k is {}", columns,
            model.top_k);
    const int64_t largest = *std::max_element(values.begin(), values.end());
    require(largest < model.experts, "the recorded ids name expert {}, but the model has {}", largest,
            model.experts);
  }
}

void check_experts(const Case& c) {
  const ModelShape& model = c.model;
  require(model.hidden % 8 == 0 && model.hidden <= 1 << 17, "hidden is {}, not a multiple of 8 up to 131072",
          model.hidden);
  require(model.experts <= 1024, "{} experts are more than the limit of 1024", model.experts);
  require(model.top_k <= 32, "top_k {} is more than the limit of 32", model.top_k);
  require(model.top_k <= model.experts, "top_k {} is more than the {} experts", model.top_k, model.experts);
  check_routing(c.routing, model);
}

}  // namespace

void settle_case(Case& c) {
  if (c.routing.kind == Routing::Kind::GroupLimited && c.routing.groups == 0) {
    c.routing.groups = c.model.groups;
    c.routing.top_groups = c.model.top_groups;
  }
}

void check_case(const Case& c) {
  if (c.op == Op::ExpertParallel) check_experts(c);
  require(c.backend != BackendKind::Plugin || !c.plugin.empty(),
          "the plugin backend needs the axis 'plugin': its library's path");
  require(c.op != Op::Replay || c.order,
          "the op 'replay' needs the axis 'order'; 'ringside replay --ordered' writes both");
  require(c.batch % c.fused == 0, "a batch of {} calls is no whole number of groups of {} (fused)", c.batch,
          c.fused);
  if (c.traffic.matrix) {
    const auto element_bytes = static_cast<int64_t>(size_of(c.dtype));
    for (const int64_t bytes : c.traffic.matrix->values) {
      require(bytes % element_bytes == 0, "the traffic matrix has {} bytes, which is no whole number of {}",
              bytes, name_of(c.dtype));
    }
  }
  require(!c.count || *c.count <= (int64_t{1} << 56) / c.ranks, "the count is too large for {} ranks",
          c.ranks);
  if (c.group.kind == Grouping::Kind::All) {
    const std::string problem = rank_count_problem(c, c.ranks);
    require(problem.empty(), "{}", problem);
  }
}

std::string rank_count_problem(const Case& c, int ranks) {
  if (c.root >= ranks) return fmt::format("root {} is not among {} ranks", c.root, ranks);
  if (c.op == Op::ExpertParallel && c.model.experts % ranks != 0) {
    return fmt::format("{} experts do not divide among {} ranks", c.model.experts, ranks);
  }
  if (c.order && c.order->ranks != ranks)
    return fmt::format("the order of calls is for {} ranks, not {}", c.order->ranks, ranks);
  if (c.traffic.matrix && c.traffic.matrix->columns != static_cast<size_t>(ranks)) {
    return fmt::format("the traffic matrix is for {} ranks, not {}", c.traffic.matrix->columns, ranks);
  }
  return {};
}

}  // namespace ringside
