// The written forms of the axes `model` and `routing`.
#include "bench/ops/declare_axis.hpp"
#include "bench/ops/expert/expert.hpp"

namespace ringside {
namespace {

constexpr auto kRoutings = name_list("uniform", "group_limited", "zipf", "hot_rank");

struct NamedModel {
  std::string_view name;
  ModelShape shape;
};

// The shapes in the models' published configurations.
constexpr std::array<NamedModel, 13> kModels{{
    {"deepseek-v3", {7168, 256, 8, 8, 4}},
    {"kimi-k2", {7168, 384, 8, 1, 1}},
    {"qwen3-235b", {4096, 128, 8, 1, 1}},
    {"qwen3-30b", {2048, 128, 8, 1, 1}},
    {"gpt-oss-120b", {2880, 128, 4, 1, 1}},
    {"gpt-oss-20b", {2880, 32, 4, 1, 1}},
    {"mixtral-8x7b", {4096, 8, 2, 1, 1}},
    {"mixtral-8x22b", {6144, 8, 2, 1, 1}},
    {"llama-4-scout", {5120, 16, 1, 1, 1}},
    {"llama-4-maverick", {5120, 128, 1, 1, 1}},
    {"glm-4.5", {5120, 160, 8, 1, 1}},
    {"glm-4.5-air", {4096, 128, 8, 1, 1}},
    {"glm-5", {6144, 256, 8, 1, 1}},
}};

// Other names in use, each with the entry above that it stands for.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kModelAliases{{
    {"deepseek-r1", "deepseek-v3"},
    {"qwen3-235b-a22b", "qwen3-235b"},
    {"qwen3-30b-a3b", "qwen3-30b"},
    {"mixtral", "mixtral-8x7b"},
    {"llama-4", "llama-4-maverick"},
    {"glm", "glm-4.5"},
}};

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
  for (const auto& [alias, name] : kModelAliases) {
    if (canonical_name(alias) == canonical_name(text)) text = name;
  }
  return kModels[index_of_name("model", text, names_of_rows(kModels))].shape;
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
