// The experts of a Hugging Face config.json.
#include <fmt/format.h>

#include <algorithm>

#include "bench/config/data_files.hpp"
#include "bench/config/model_json.hpp"

namespace ringside {
namespace {

// Where a language model may keep its experts' settings.
constexpr auto kExpertSections = name_list("ffn_config", "moe_config", "moe_args", "moe", "block_configs");

// Some models project tokens down before routing, and then the latent size is what travels.
constexpr auto kLatentKeys = name_list("moe_latent_size", "routed_expert_hidden_size");
constexpr auto kExpertKeys =
    name_list("n_routed_experts", "num_experts", "num_local_experts", "moe_num_experts", "num_routed_experts",
              "num_moe_experts", "moe_num_primary_experts");
// A plain "top_k" is a sampling setting, except in a section on the experts.
constexpr auto kTopKKeys =
    name_list("num_experts_per_tok", "num_experts_per_token", "experts_per_token", "top_k_experts",
              "moe_topk", "moe_top_k", "moe_k", "moe_router_topk", "num_selected_experts",
              "n_activated_experts", "moe_num_active_primary_experts");
// "n_groups" belongs to Mamba layers.
constexpr auto kGroupKeys =
    name_list("n_group", "num_expert_group", "num_expert_groups", "n_expert_groups", "moe_router_num_groups");
constexpr auto kTopGroupKeys = name_list("topk_group", "num_limited_groups", "n_limited_groups",
                                         "num_expert_groups_per_tok", "moe_router_group_topk");

constexpr auto kExpertSwitches = name_list("enable_moe_block", "is_moe", "use_moe");
// Parts of the keys and of the model types that only a mixture of experts has.
constexpr auto kExpertWords =
    name_list("expert", "moe", "router", "mixtral", "deepseek_v", "dbrx", "gpt_oss", "jamba", "llama4");

Places expert_sections_of(const Places& model) {
  Places sections;
  for (const Json* place : model) {
    for (const std::string_view key : kExpertSections) {
      if (const Json* section = find_member(*place, key)) sections.push_back(section);
    }
  }
  return sections;
}

bool speaks_of_experts(std::string_view text) {
  const std::string name = canonical_name(text);
  return std::ranges::any_of(kExpertWords,
                             [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

// A key or a model type, anywhere in `json`, that suggests experts. Empty where there is none.
std::string sign_of_experts(const Json& json) {
  if (!json.is_structured()) return {};
  for (auto member = json.begin(); member != json.end(); ++member) {
    if (std::string inner = sign_of_experts(*member); !inner.empty()) return inner;
    if (!json.is_object() || member->empty() || *member == false || *member == 0) continue;
    if (speaks_of_experts(member.key())) return member.key();
    if (member.key() != "model_type" && member.key() != "architectures") continue;
    for (const Json& name : items_of(&*member)) {
      if (name.is_string() && speaks_of_experts(scalar_text(name))) return scalar_text(name);
    }
  }
  return {};
}

// For a file that gives no count of two experts or more. It may have its count under an unknown key.
void refuse_uncounted_experts(const Json& config, const Places& places) {
  const bool counts_them = std::ranges::any_of(places, [](const Json* place) {
    return std::ranges::any_of(kExpertKeys,
                               [&](std::string_view key) { return !numbers_under(*place, key).empty(); });
  });
  if (const std::string sign = sign_of_experts(config); !counts_them && !sign.empty()) {
    throw InputError("'{}' suggests experts, but their number is under none of {}", sign.substr(0, 60),
                     fmt::join(kExpertKeys, ", "));
  }
}

}  // namespace

std::optional<ModelShape> exchange_of(const Json& config) {
  const Places model = language_model_of(config);
  const Places sections = expert_sections_of(model);
  Places places = sections;
  places.insert(places.end(), model.begin(), model.end());

  int hidden = find_number(places, kLatentKeys);
  if (hidden == 0) hidden = hidden_size_of(model);

  for (const std::string_view key : kExpertSwitches) {
    if (says({model.front()}, key, false)) return std::nullopt;
  }
  const int experts = find_number(places, kExpertKeys, 2);
  if (experts == 0) {
    refuse_uncounted_experts(config, places);
    return std::nullopt;
  }

  int top_k = find_number(places, kTopKKeys);
  if (top_k == 0) top_k = find_number(sections, name_list("top_k"));
  if (top_k == 0) {
    throw InputError("it has {} experts, but how many a token chooses is under none of {}", experts,
                     fmt::join(kTopKKeys, ", "));
  }

  const int groups = find_number(places, kGroupKeys, 2);
  if (groups == 0 || says(places, "topk_method", "greedy") || says(places, "use_grouped_topk", false))
    return ModelShape{hidden, experts, top_k, 1, 1};
  return ModelShape{hidden, experts, top_k, groups, find_number(places, kTopGroupKeys)};
}

ModelShape model_from_file(std::string_view text, std::string_view path) {
  const Json config = parse_model_json(text, path);
  std::optional<ModelShape> shape;
  try {
    shape = exchange_of(config);
  } catch (const InputError& error) {
    throw InputError("{}: {}; give hidden, experts and top_k in place of the model", path, error.what());
  }
  if (!shape) throw InputError("{}: this is a dense model, with no experts to exchange tokens with", path);
  return *shape;
}

}  // namespace ringside
