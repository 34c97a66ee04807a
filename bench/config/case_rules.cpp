#include "bench/config/case_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/model/call_order.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr int kMostExperts = 1024;

template <class... Args>
void require(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

bool groups_fit(int groups, int top_groups, const ModelShape& model) {
  return model.experts % groups == 0 && top_groups <= groups &&
         model.experts / groups * top_groups >= model.top_k;
}

// Whether chance would hardly leave all of `used` experts among the first `reached` of the model's.
bool stops_short(int64_t used, int64_t reached, const ModelShape& model) {
  constexpr double kLeastChance = 1e-4;
  return std::pow(static_cast<double>(reached) / model.experts, static_cast<double>(used)) < kLeastChance;
}

void check_counts(const Routing& routing, const ModelShape& model) {
  const auto columns = static_cast<int64_t>(routing.recorded->columns);
  const auto used = std::ranges::count_if(routing.recorded->values, [](int64_t count) { return count > 0; });
  require(columns <= model.experts, "the recorded counts are for {} experts, but the model has {}", columns,
          model.experts);
  require(
      columns == model.experts || (routing.sparse && !stops_short(used, columns, model)),
      "the recorded counts are for {} experts, but the model has {}, so they look like another model's; if "
      "the rest have no load, list them with a count of 0",
      columns, model.experts);
  require(used >= model.top_k, "the recorded counts use {} experts, fewer than top_k {}", used, model.top_k);
}

void check_ids(const NumberTable& ids, const ModelShape& model) {
  require(ids.columns == static_cast<size_t>(model.top_k),
          "the recorded tokens have {} ids each, but top_k is {}", ids.columns, model.top_k);
  const int64_t largest = std::ranges::max(ids.values);
  require(largest < model.experts, "the recorded ids name expert {}, but the model has {}", largest,
          model.experts);
  constexpr size_t kFewestRecordedTokens = 8;  // fewer were written by hand, and chance does not apply
  if (ids.rows() < kFewestRecordedTokens) return;
  std::vector<bool> named(model.experts);
  for (const int64_t id : ids.values) {
    if (id >= 0) named[id] = true;
  }
  require(!stops_short(std::count(named.begin(), named.end(), true), largest + 1, model),
          "the recorded ids name only the first {} of the model's {} experts, so they look like another "
          "model's; if they are its own, add a token that names expert {}",
          largest + 1, model.experts, model.experts - 1);
}

void check_routing(const Routing& routing, const ModelShape& model) {
  if (routing.kind == Routing::Kind::GroupLimited) {
    require(
        routing.top_groups > 0,
        "the model has {0} groups of experts, but does not say how many a token chooses (topk_group); give "
        "the routing, as group_limited:{0}:CHOSEN or uniform",
        routing.groups);
    require(groups_fit(routing.groups, routing.top_groups, model),
            "cannot choose {} of {} experts from {} of {} equal groups; give the routing as "
            "group_limited:GROUPS:CHOSEN",
            model.top_k, model.experts, routing.top_groups, routing.groups);
  }
  if (routing.kind == Routing::Kind::Counts) check_counts(routing, model);
  if (routing.kind == Routing::Kind::Ids) check_ids(*routing.recorded, model);
}

// Whether no number of experts could suit both the ranks and the routing's groups.
bool groups_exclude(const Case& c, int ranks) {
  return c.routing.kind == Routing::Kind::GroupLimited &&
         std::lcm<int64_t, int64_t>(c.routing.groups, ranks) > kMostExperts;
}

void check_experts(const Case& c) {
  const ModelShape& model = c.model;
  require(model.hidden % 8 == 0 && model.hidden <= 1 << 17, "hidden is {}, not a multiple of 8 up to 131072",
          model.hidden);
  require(model.experts <= kMostExperts, "{} experts are more than the limit of {}", model.experts,
          kMostExperts);
  require(model.top_k <= 32, "top_k {} is more than the limit of 32", model.top_k);
  require(model.top_k <= model.experts, "top_k {} is more than the {} experts", model.top_k, model.experts);
  if (c.group.kind != Grouping::Kind::All || !groups_exclude(c, c.ranks)) check_routing(c.routing, model);
}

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

// The sizes that the groups can have. None where they depend on the hosts.
std::vector<int> group_sizes(const Grouping& group, int ranks) {
  const int width = std::min(group.width, ranks);
  switch (group.kind) {
    case Grouping::Kind::All:
      return {ranks};
    case Grouping::Kind::Block:
      return {width, (ranks - 1) % width + 1};
    case Grouping::Kind::Stride:
      return stride_sizes(group, ranks);
    default:
      return {};
  }
}

std::string problem_among(const Case& c, int ranks) {
  if (c.root >= ranks) return fmt::format("root {} is not among {} ranks", c.root, ranks);
  if (c.op == Op::ExpertParallel && c.model.experts % ranks != 0) {
    return fmt::format("{} experts do not divide among {} ranks", c.model.experts, ranks);
  }
  if (c.op == Op::ExpertParallel && groups_exclude(c, ranks)) {
    return fmt::format("no number of experts up to {} divides among both {} groups and {} ranks",
                       kMostExperts, c.routing.groups, ranks);
  }
  if (c.order && c.order->ranks != ranks)
    return fmt::format("the order of calls is for {} ranks, not {}", c.order->ranks, ranks);
  if (c.traffic.matrix && c.traffic.matrix->columns != static_cast<size_t>(ranks)) {
    return fmt::format("the traffic matrix is for {} ranks, not {}", c.traffic.matrix->columns, ranks);
  }
  return {};
}

}  // namespace

void take_model_routing(Case& c, bool reshaped) {
  const ModelShape& model = c.model;
  if (model.top_groups == model.groups) return;
  if (reshaped && model.top_groups > 0 && !groups_fit(model.groups, model.top_groups, model)) return;
  c.routing.kind = Routing::Kind::GroupLimited;
}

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
}

std::string rank_count_problem(const Case& c, int ranks) {
  const std::string problem = problem_among(c, ranks);
  return problem.empty() || c.group.kind == Grouping::Kind::All ? problem : problem + " in a group";
}

std::string foreseen_skip(const Case& c) {
  for (const int ranks : group_sizes(c.group, c.ranks)) {
    if (std::string problem = rank_count_problem(c, ranks); !problem.empty()) return problem;
  }
  return {};
}

}  // namespace ringside
