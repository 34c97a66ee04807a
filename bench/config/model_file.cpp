#include <fmt/format.h>

#include "bench/config/data_files.hpp"
#include "bench/config/tables.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

// The first spelling that is present wins. A plain "top_k" is a sampling setting, and is not among these.
// Some models project tokens down before routing, and then the routed size is what travels.
constexpr auto kHiddenKeys = name_list("routed_expert_hidden_size", "hidden_size");
constexpr auto kExpertKeys = name_list("n_routed_experts", "num_experts", "num_local_experts");
constexpr auto kTopKKeys =
    name_list("num_experts_per_tok", "num_experts_per_token", "experts_per_token", "top_k_experts");
constexpr auto kGroupKeys = name_list("n_group", "num_expert_group");
constexpr auto kTopGroupKeys = name_list("topk_group");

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

// 0 where none of the keys is there.
int find_number(const Json& config, std::span<const std::string_view> keys) {
  for (const Json* level : {find_member(config, "text_config"), &config}) {
    for (const std::string_view key : keys) {
      const Json* value = level == nullptr ? nullptr : find_member(*level, key);
      if (value == nullptr) continue;
      try {
        return static_cast<int>(std::min<int64_t>(parse_quantity(scalar_text(*value)), INT32_MAX));
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", key, error.what()));
      }
    }
  }
  return 0;
}

ModelShape shape_of(const Json& config) {
  const ModelShape shape{find_number(config, kHiddenKeys), find_number(config, kExpertKeys),
                         find_number(config, kTopKKeys), std::max(1, find_number(config, kGroupKeys)),
                         std::max(1, find_number(config, kTopGroupKeys))};
  if (shape.hidden == 0) throw InputError("there is no hidden_size; is this a Hugging Face config.json?");
  if (shape.experts <= 1) {
    throw InputError(
        fmt::format("this is a dense model, with no experts to exchange tokens with (looked for {})",
                    fmt::join(kExpertKeys, ", ")));
  }
  if (shape.top_k == 0) throw InputError(fmt::format("there is none of {}", fmt::join(kTopKKeys, ", ")));
  return shape;
}

}  // namespace

ModelShape model_from_file(std::string_view text, std::string_view path) {
  const Json config = parse_json(with_non_finite_quoted(text), path);
  try {
    return shape_of(config);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace ringside
