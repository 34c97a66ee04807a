// The written forms of the axes `model` and `routing`.
#include "bench/ops/declare_axis.hpp"
#include "bench/ops/expert/expert.hpp"

namespace ringside {
namespace {

constexpr auto kRoutings = name_list("uniform", "group_limited", "zipf", "hot_rank");

}  // namespace

Routing parse_routing(std::string_view text, AxisFiles& files) {
  if (names_a_file(text)) return files.routing(std::string(text));
  const auto parts = split(text, ':');
  Routing routing;
  routing.kind = static_cast<Routing::Kind>(index_of_name("routing", parts[0], kRoutings));
  if (routing.kind == Routing::Kind::Zipf) {
    routing.strength = number_after_colon(text, 1, 4);
  } else if (routing.kind == Routing::Kind::HotRank) {
    routing.strength = number_after_colon(text, 4, 1000);
  } else if (routing.kind == Routing::Kind::Uniform) {
    expect_form(parts.size() == 1, text, "uniform");
  } else if (parts.size() > 1) {
    expect_form(parts.size() == 3, text, "group_limited, or group_limited:GROUPS:CHOSEN");
    routing.groups = static_cast<int>(parse_whole(parts[1]));
    routing.top_groups = static_cast<int>(parse_whole(parts[2]));
  }
  return routing;
}

ModelShape parse_model(std::string_view text, AxisFiles& files) {
  if (names_a_file(text)) return files.model(std::string(text));
  const Transformer model = built_in_model(text);
  if (!model.experts)
    throw InputError("{} is a dense model, with no experts to exchange tokens with", model.name);
  return model.experts->exchange;
}

std::string show_routing(const Routing& routing) {
  switch (routing.kind) {
    case Routing::Kind::Uniform:
      return "uniform";
    case Routing::Kind::GroupLimited:
      return fmt::format("group_limited:{}:{}", routing.groups, routing.top_groups);
    case Routing::Kind::Counts:
      return "counts:" + routing.recorded->digest;
    case Routing::Kind::Ids:
      return "ids:" + routing.recorded->digest;
    default:
      return fmt::format("{}:{}", kRoutings[static_cast<size_t>(routing.kind)], routing.strength);
  }
}

}  // namespace ringside
