// The rules that tie an expert exchange's axes to each other and to the rank count.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/ops/backend_table.hpp"
#include "bench/ops/declare_axis.hpp"
#include "bench/ops/expert/expert.hpp"

namespace ringside {
namespace {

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
  require(!stops_short(std::ranges::count(named, true), largest + 1, model),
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
bool groups_exclude(const Routing& routing, int ranks) {
  return routing.kind == Routing::Kind::GroupLimited &&
         std::lcm<int64_t, int64_t>(routing.groups, ranks) > kMostExperts;
}

// A model that limits a token to some groups of experts routes so. Where the sweep gives it other experts or
// another top_k, the groups may no longer fit, and then the routing stays uniform.
bool brings_its_groups(const ExpertParams& own) {
  const ModelShape& model = own.model;
  if (!own.model_named || own.routing_named || model.top_groups == model.groups) return false;
  return !own.reshaped || model.top_groups == 0 || groups_fit(model.groups, model.top_groups, model);
}

}  // namespace

void settle_experts(Case& c) {
  auto& own = c.edit<ExpertParams>();
  if (!own.combine_named && own.layout == ExpertLayout::ExpertMajor &&
      own.combine == CombineMode::RankLocalReduce)
    own.combine = backend_type(c.backend).combine;
  if (brings_its_groups(own)) own.routing.kind = Routing::Kind::GroupLimited;
  own.routing_named = true;  // trying another model on a settled case, as --only does, leaves its routing
  if (own.routing.kind == Routing::Kind::GroupLimited && own.routing.groups == 0) {
    own.routing.groups = own.model.groups;
    own.routing.top_groups = own.model.top_groups;
  }
}

void check_experts(const Case& c) {
  const ModelShape& model = experts_of(c).model;
  const Routing& routing = experts_of(c).routing;
  require(model.hidden % 8 == 0 && model.hidden <= 1 << 17, "hidden is {}, not a multiple of 8 up to 131072",
          model.hidden);
  require(model.experts <= kMostExperts, "{} experts are more than the limit of {}", model.experts,
          kMostExperts);
  require(model.top_k <= 32, "top_k {} is more than the limit of 32", model.top_k);
  require(model.top_k <= model.experts, "top_k {} is more than the {} experts", model.top_k, model.experts);
  if (c.is_grouped() || !groups_exclude(routing, c.ranks)) check_routing(routing, model);
}

Misfit experts_misfit(const Case& c, int ranks) {
  const ExpertParams& own = experts_of(c);
  if (const int experts = own.model.experts; experts % ranks != 0) {
    return {fmt::format("{} experts do not divide among {} ranks", experts, ranks),
            ranks <= kMostExperts ? fmt::format("--experts {}+ rounds them up", experts) : ""};
  }
  if (!groups_exclude(own.routing, ranks)) return {};
  return {fmt::format("no number of experts up to {} divides among both {} groups and {} ranks", kMostExperts,
                      own.routing.groups, ranks)};
}

}  // namespace ringside
