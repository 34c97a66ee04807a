#include "bench/model/patterns.hpp"

#include <fmt/core.h>

#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr auto kGroupings = name_list("all", "host", "local_rank", "stride", "block");
constexpr auto kTraffics = name_list("skew", "uniform");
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

bool names_a_file(std::string_view text) {
  const std::string name = canonical_name(text.substr(0, text.rfind('#')));
  return name.find('/') != std::string::npos || name.ends_with(".json") || name.ends_with(".csv") ||
         name.ends_with(".tsv") || name.ends_with(".txt") || name.ends_with(".pt");
}

void expect_form(bool holds, std::string_view text, std::string_view form) {
  if (!holds) throw InputError(fmt::format("'{}' should read {}", text, form));
}

int small_count(std::string_view text) {
  constexpr int64_t kLargest = 1 << 24;
  const int64_t value = parse_quantity(text);
  if (value < 1 || value > kLargest) throw InputError(fmt::format("{} is not from 1 to {}", value, kLargest));
  return static_cast<int>(value);
}

// The number after the colon, or `fallback` where there is none.
double strength_of(std::string_view text, double fallback, double largest) {
  const auto parts = split(text, ':');
  const double value = parts.size() > 1 ? parse_number(parts[1]) : fallback;
  expect_form(parts.size() <= 2 && value >= 0 && value <= largest, text,
              fmt::format("{}:NUMBER, with a number from 0 to {}", parts[0], largest));
  return value;
}

}  // namespace

Grouping parse_grouping(std::string_view text) {
  const auto parts = split(text, ':');
  const auto kind = static_cast<Grouping::Kind>(index_of_name("group", parts[0], kGroupings));
  const bool sized = kind == Grouping::Kind::Stride || kind == Grouping::Kind::Block;
  if (kind == Grouping::Kind::Stride && parts.size() == 3)
    return {.kind = kind, .width = small_count(parts[1]), .run = small_count(parts[2])};
  expect_form(parts.size() == (sized ? 2 : 1), text, fmt::format("{}{}", parts[0], sized ? ":NUMBER" : ""));
  return {kind, sized ? small_count(parts[1]) : 0};
}

Traffic parse_traffic(std::string_view text, AxisFiles& files) {
  if (names_a_file(text)) return files.traffic(std::string(text));
  const auto parts = split(text, ':');
  if (kTraffics[index_of_name("traffic", parts[0], kTraffics)] == "skew")
    return {strength_of(text, 1, 8), {}};
  expect_form(parts.size() == 1, text, "uniform");
  return {0, {}};
}

Routing parse_routing(std::string_view text, AxisFiles& files) {
  if (names_a_file(text)) return files.routing(std::string(text));
  const auto parts = split(text, ':');
  Routing routing;
  routing.kind = static_cast<Routing::Kind>(index_of_name("routing", parts[0], kRoutings));
  if (routing.kind == Routing::Kind::Zipf) {
    routing.strength = strength_of(text, 1, 4);
  } else if (routing.kind == Routing::Kind::HotRank) {
    routing.strength = strength_of(text, 4, 1000);
  } else if (routing.kind == Routing::Kind::Uniform) {
    expect_form(parts.size() == 1, text, "uniform");
  } else if (parts.size() > 1) {
    expect_form(parts.size() == 3, text, "group_limited, or group_limited:GROUPS:CHOSEN");
    routing.groups = small_count(parts[1]);
    routing.top_groups = small_count(parts[2]);
  }
  return routing;
}

ModelShape parse_model(std::string_view text, AxisFiles& files) {
  if (names_a_file(text)) return files.model(std::string(text));
  for (const auto& [alias, name] : kModelAliases) {
    if (canonical_name(alias) == canonical_name(text)) text = name;
  }
  std::array<std::string_view, kModels.size()> names;
  for (size_t i = 0; i < names.size(); ++i) names[i] = kModels[i].name;
  return kModels[index_of_name("model", text, names)].shape;
}

std::string describe(const Grouping& grouping) {
  if (grouping.listed) return fmt::format("listed:{}", grouping.width);
  const std::string_view name = kGroupings[static_cast<size_t>(grouping.kind)];
  if (grouping.run > 1) return fmt::format("{}:{}:{}", name, grouping.width, grouping.run);
  return grouping.width == 0 ? std::string(name) : fmt::format("{}:{}", name, grouping.width);
}

std::string describe(const Traffic& traffic) {
  if (traffic.matrix) return "matrix:" + traffic.matrix->digest;
  return traffic.skew == 0 ? "uniform" : fmt::format("skew:{}", traffic.skew);
}

std::string describe(const Routing& routing) {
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
