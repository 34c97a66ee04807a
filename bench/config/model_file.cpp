#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "bench/config/data_files.hpp"
#include "bench/config/tables.hpp"

namespace ringside {
namespace {

using Keys = std::span<const std::string_view>;

// Where a model of several parts keeps its language model, and where that may keep its experts' settings.
constexpr auto kLanguageModels =
    name_list("text_config", "llm_config", "language_config", "thinker_config", "decoder_config");
constexpr auto kExpertSections = name_list("ffn_config", "moe_config", "moe_args", "moe", "block_configs");

// Some models project tokens down before routing, and then the latent size is what travels.
constexpr auto kLatentKeys = name_list("moe_latent_size", "routed_expert_hidden_size");
constexpr auto kHiddenKeys = name_list("hidden_size", "d_model", "n_embd", "dim");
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

constexpr std::string_view kGiveTheShape = "give hidden, experts and top_k in place of the model";

// Python writes NaN and Infinity, which JSON lacks. They become strings, which matter only where they are
// read.
std::string with_non_finite_quoted(std::string_view text) {
  std::string json;
  while (!text.empty()) {
    size_t length = 1;
    if (text[0] == '"') {
      while (length < text.size() && text[length] != '"') length += text[length] == '\\' ? 2 : 1;
      ++length;
    } else if (text.starts_with("//") || text.starts_with("/*")) {
      length = text.find(text[1] == '/' ? "\n" : "*/", 2);
    }
    std::string_view quote;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!text.starts_with(word)) continue;
      length = word.size();
      quote = "\"";
    }
    json.append(quote).append(text.substr(0, length)).append(quote);
    text.remove_prefix(std::min(length, text.size()));
  }
  return json;
}

const Json* first_member(const Json& object, Keys keys) {
  for (const std::string_view key : keys) {
    if (const Json* member = find_member(object, key)) return member;
  }
  return nullptr;
}

// Places in the file, each an object or a list of them by layer. The first that gives a value counts.
using Places = std::vector<const Json*>;

// The language model, and then each object around it.
Places language_model_of(const Json& config) {
  Places places{&config};
  while (const Json* inner = first_member(*places.front(), kLanguageModels))
    places.insert(places.begin(), inner);
  return places;
}

Places expert_sections_of(const Places& model) {
  Places sections;
  for (const Json* place : model) {
    for (const std::string_view key : kExpertSections) {
      if (const Json* section = find_member(*place, key)) sections.push_back(section);
    }
  }
  return sections;
}

// A list has an entry for each layer. Null and false stand for "not set".
std::set<int> numbers_under(const Json& place, std::string_view key) {
  std::set<int> numbers;
  for (const Json& object : items_of(&place)) {
    for (const Json& value : items_of(find_member(object, key))) {
      if (value.is_null() || value == false) continue;
      naming(key, [&] {
        numbers.insert(static_cast<int>(std::min<int64_t>(parse_quantity(scalar_text(value)), INT32_MAX)));
      });
    }
  }
  return numbers;
}

// The value on which all spellings and layers agree, or 0 where there is none. Layers with a value below
// `least` have no experts, and do not count.
int find_number(const Places& places, Keys keys, int least = 1) {
  for (const Json* place : places) {
    int found = 0;
    std::string_view found_key;
    for (const std::string_view key : keys) {
      for (const int number : numbers_under(*place, key)) {
        if (number < least || number == found) continue;
        if (found_key == key) {
          throw InputError("{} is {} in one layer and {} in another; {}", key, found, number, kGiveTheShape);
        }
        if (found != 0) {
          throw InputError("{} is {} but {} is {}; {}", found_key, found, key, number, kGiveTheShape);
        }
        found = number;
        found_key = key;
      }
    }
    if (found != 0) return found;
  }
  return 0;
}

bool says(const Places& places, std::string_view key, const Json& value) {
  return std::ranges::any_of(places, [&](const Json* place) {
    const Json* given = find_member(*place, key);
    return given != nullptr && *given == value;
  });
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
[[noreturn]] void refuse_without_experts(const Json& config, const Places& places) {
  const bool counts_them = std::ranges::any_of(places, [](const Json* place) {
    return std::ranges::any_of(kExpertKeys,
                               [&](std::string_view key) { return !numbers_under(*place, key).empty(); });
  });
  if (const std::string sign = sign_of_experts(config); !counts_them && !sign.empty()) {
    throw InputError("'{}' suggests experts, but their number is under none of {}; {}", sign.substr(0, 60),
                     fmt::join(kExpertKeys, ", "), kGiveTheShape);
  }
  throw InputError("this is a dense model, with no experts to exchange tokens with");
}

ModelShape shape_of(const Json& config) {
  const Places model = language_model_of(config);
  const Places sections = expert_sections_of(model);
  Places places = sections;
  places.insert(places.end(), model.begin(), model.end());

  int hidden = find_number(places, kLatentKeys);
  for (size_t i = 0; hidden == 0 && i < model.size(); ++i) {
    for (size_t key = 0; hidden == 0 && key < kHiddenKeys.size(); ++key)
      hidden = find_number({model[i]}, name_list(kHiddenKeys[key]));
  }
  if (hidden == 0) throw InputError("there is no hidden_size; is this a Hugging Face config.json?");

  for (const std::string_view key : kExpertSwitches) {
    if (says({model.front()}, key, false)) throw InputError("this is a dense model, since {} is false", key);
  }
  const int experts = find_number(places, kExpertKeys, 2);
  if (experts == 0) refuse_without_experts(config, places);

  int top_k = find_number(places, kTopKKeys);
  if (top_k == 0) top_k = find_number(sections, name_list("top_k"));
  if (top_k == 0) {
    throw InputError("it has {} experts, but how many a token chooses is under none of {}; {}", experts,
                     fmt::join(kTopKKeys, ", "), kGiveTheShape);
  }

  const int groups = find_number(places, kGroupKeys, 2);
  if (groups == 0 || says(places, "topk_method", "greedy") || says(places, "use_grouped_topk", false))
    return {hidden, experts, top_k, 1, 1};
  return {hidden, experts, top_k, groups, find_number(places, kTopGroupKeys)};
}

}  // namespace

ModelShape model_from_file(std::string_view text, std::string_view path) {
  const Json config = parse_json(with_non_finite_quoted(text), path);
  return naming(path, [&] { return shape_of(config); });
}

}  // namespace ringside
