#include "bench/ops/expert/expert.hpp"

#include <numeric>

#include "bench/ops/declare_axis.hpp"

namespace ringside {
namespace {

using Params = ExpertParams;

Axis model_axis() {
  return {.name = "model",
          .help = "a built-in model's name, or the path of a Hugging Face config.json",
          .role = Role::Lead,
          .replaces = {"hidden", "experts", "top_k"},
          .parse = [](std::string_view text, AxisFiles& files) -> Setter {
            return [model = parse_model(text, files)](Case& c) {
              c.edit<Params>().model = model;
              c.edit<Params>().model_named = true;
            };
          }};
}

Axis dimension_axis(std::string_view name, std::string_view help, int ModelShape::*member, int least,
                    int most) {
  return {.name = name,
          .help = help,
          .role = Role::Lead,
          .type = Axis::Type::Whole,
          .parse = [=](std::string_view text, AxisFiles&) -> Setter {
            return [member, value = static_cast<int>(parse_whole(text, least, most))](Case& c) {
              c.edit<Params>().model.*member = value;
              c.edit<Params>().reshaped |= member != &ModelShape::hidden;
            };
          },
          .get = [member](const Case& c) -> Value { return int64_t{experts_of(c).model.*member}; }};
}

// Raises the count until it divides among the ranks, and among the model's groups too if that is within the
// limit. Where no count does it stays, and the case is skipped. It also stays where the ranks run in groups,
// whose size need not be known yet.
void round_experts_up(Case& c) {
  if (c.is_grouped()) return;
  ModelShape& model = c.edit<Params>().model;
  for (const int64_t step : {std::lcm<int64_t, int64_t>(c.ranks, model.groups), int64_t{c.ranks}}) {
    if (const int64_t experts = (model.experts + step - 1) / step * step; experts <= kMostExperts) {
      model.experts = static_cast<int>(experts);
      return;
    }
  }
}

Axis experts_axis() {
  Axis axis = dimension_axis("experts",
                             "routed experts, over all ranks; N+ rounds up until they divide among the ranks",
                             &ModelShape::experts, 1, kMostExperts);
  axis.parse = [exactly = axis.parse, at_least = and_then(axis, round_experts_up).parse](
                   std::string_view text, AxisFiles& files) {
    return text.ends_with('+') ? at_least(text.substr(0, text.size() - 1), files) : exactly(text, files);
  };
  return axis;
}

std::vector<Axis> own_axes() {
  static constexpr auto kSpreads = name_list("even", "ramp");
  const auto is_fp8 = [](const Case& c) { return experts_of(c).dispatch_dtype == DispatchType::Fp8E4m3; };
  const auto by_expert = [](const Case& c) { return experts_of(c).layout == ExpertLayout::ExpertMajor; };
  return {
      model_axis(),
      dimension_axis("hidden", "channels in a token, a multiple of 8", &ModelShape::hidden, 8, 1 << 17),
      experts_axis(),
      dimension_axis("top_k", "experts that a token chooses", &ModelShape::top_k, 1, 32),
      choice_axis({.name = "layout", .help = "how dispatched rows are arranged", .governs = true},
                  &Params::layout),
      choice_axis(
          {.name = "dispatch_dtype", .help = "the type in which tokens are dispatched", .governs = true},
          &Params::dispatch_dtype),
      choice_axis({"scales", "how FP8 scales are chosen", is_fp8}, &Params::scales),
      and_then(
          choice_axis(
              {"combine",
               "whether a rank sums its experts' rows before they travel (expert_major; nccl_ep never does)",
               by_expert},
              &Params::combine),
          [](Case& c) { c.edit<Params>().combine_named = true; }),
      and_then(
          text_axis({"routing",
                     "uniform, group_limited, zipf:EXPONENT, hot_rank:FACTOR, or the path of recorded loads; "
                     "a named model brings its own"},
                    &Params::routing, parse_routing, show_routing),
          [](Case& c) { c.edit<Params>().routing_named = true; }),
      real_axis({"masked", "the share of top-k slots that are masked"}, &Params::masked, 1),
      choice_axis({"token_spread", "ramp runs from no tokens on rank 0 to all on the last rank"},
                  &Params::token_spread, kSpreads),
      whole_axis({.name = "tokens", .help = "tokens on each rank", .role = Role::Lead, .innermost = true},
                 &Params::tokens, 1, kMostTokens),
  };
}

Fields lead(const Case& c) {
  const Params& own = experts_of(c);
  return {{"tokens", int64_t{own.tokens}},
          {"hidden", int64_t{own.model.hidden}},
          {"experts", int64_t{own.model.experts}},
          {"top_k", int64_t{own.model.top_k}}};
}

}  // namespace

OpType expert_op() {
  return {.name = "expert_parallel",
          .axes = own_axes,
          .shared = [](const Case&) { return SharedAxes{.seed = true, .group = true, .algorithm = true}; },
          .lead = lead,
          .settle = settle_experts,
          .check = check_experts,
          .misfit = experts_misfit,
          .workload = make_expert_workload};
}

}  // namespace ringside
