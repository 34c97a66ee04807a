// The layers of a Hugging Face config.json.
#include <fmt/format.h>

#include <algorithm>

#include "bench/config/data_files.hpp"
#include "bench/config/model_json.hpp"

namespace ringside {
namespace {

constexpr int kMostLayers = 4096;
constexpr int kMostHeads = 4096;
constexpr int kWidest = 1 << 20;

constexpr auto kLayerKeys = name_list("num_hidden_layers", "n_layer", "n_layers", "num_layers");
constexpr auto kHeadKeys = name_list("num_attention_heads", "n_head", "n_heads", "num_heads");
constexpr auto kKeyValueHeadKeys =
    name_list("num_key_value_heads", "num_kv_heads", "n_kv_heads", "num_query_groups");
constexpr auto kMlpKeys = name_list("intermediate_size", "ffn_hidden_size", "ffn_dim", "n_inner");
constexpr auto kExpertWidthKeys =
    name_list("moe_intermediate_size", "expert_intermediate_size", "moe_ffn_hidden_size");
constexpr auto kSharedWidthKeys = name_list("shared_expert_intermediate_size", "shared_intermediate_size",
                                            "moe_shared_expert_intermediate_size");
constexpr auto kActivationKeys =
    name_list("hidden_act", "hidden_activation", "activation_function", "activation");

// Keys that only a model with other kinds of layer has, each with that kind.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kOtherLayers{{
    {"hybrid_override_pattern", "Mamba layers"},
    {"mamba_d_state", "Mamba layers"},
    {"state_size", "Mamba layers"},
    {"block_configs", "layers of differing sizes"},
    {"num_decoder_layers", "an encoder"},
    {"encoder_layers", "an encoder"},
    {"type_vocab_size", "an encoder"},
}};

class TransformerReader {
 public:
  explicit TransformerReader(const Json& config) : config_(config), places_(language_model_of(config)) {}

  [[nodiscard]] Transformer read() const {
    Transformer model{.hidden = hidden_size_of(places_)};
    if (model.hidden > kWidest) throw InputError("its hidden size is more than the limit of {}", kWidest);
    for (const auto& [key, kind] : kOtherLayers) {
      if (member(key) != nullptr)
        throw InputError("it has {} ({}), whose calls are not known here", kind, key);
    }
    model.layers = needed(kLayerKeys, kMostLayers);
    model.vocabulary = needed(name_list("vocab_size"), kWidest);
    model.attention = attention(model.hidden);
    model.gated = is_gated();
    model.tied = is_tied(model.gated);
    if (const std::optional<ModelShape> exchange = exchange_of(config_))
      model.experts = experts(*exchange, model.layers);
    if (model.dense_layers() > 0) model.mlp_width = mlp_width(model);
    model.left_out = left_out();
    return model;
  }

 private:
  // Null where no place sets it.
  [[nodiscard]] const Json* member(std::string_view key) const {
    for (const Json* place : places_) {
      const Json* found = find_member(*place, key);
      if (found != nullptr && !found->is_null()) return found;
    }
    return nullptr;
  }

  [[nodiscard]] std::string text(std::string_view key) const {
    const Json* found = member(key);
    return found != nullptr && found->is_string() ? canonical_name(scalar_text(*found)) : "";
  }

  // 0 where it is not given.
  [[nodiscard]] int64_t number(Keys keys, int most = kWidest) const {
    const int value = find_number(places_, keys);
    if (value > most) throw InputError("{} is more than the limit of {}", keys[0], most);
    return value;
  }

  [[nodiscard]] int64_t needed(Keys keys, int most = kWidest) const {
    const int64_t value = number(keys, most);
    if (value == 0) throw InputError("there is no {}", fmt::join(keys, " or "));
    return value;
  }

  [[nodiscard]] Attention attention(int64_t hidden) const {
    Attention found{.heads = needed(kHeadKeys, kMostHeads)};
    found.key_value_heads = number(kKeyValueHeadKeys, kMostHeads);
    if (found.key_value_heads == 0)
      found.key_value_heads = says(places_, "multi_query", true) ? 1 : found.heads;
    if (const int64_t rank = number(name_list("kv_lora_rank")); rank > 0) {
      const int64_t position_width = needed(name_list("qk_rope_head_dim"), kMostHeads);
      found.latent = {number(name_list("q_lora_rank")), rank, position_width,
                      needed(name_list("v_head_dim"), kMostHeads)};
      found.head_width = needed(name_list("qk_nope_head_dim"), kMostHeads) + position_width;
      found.key_value_heads = found.heads;
      return found;
    }
    found.head_width = number(name_list("head_dim", "kv_channels"), kMostHeads);
    if (found.head_width == 0 && hidden % found.heads != 0)
      throw InputError("there is no head_dim, and {} heads do not divide the hidden size", found.heads);
    if (found.head_width == 0) found.head_width = hidden / found.heads;
    return found;
  }

  // Empty where the file does not name it.
  [[nodiscard]] std::string activation() const {
    for (const std::string_view key : kActivationKeys) {
      if (std::string name = text(key); !name.empty()) return name;
    }
    const bool is_older =
        member("n_head") != nullptr || member("n_embd") != nullptr || text("model_type") == "falcon";
    return is_older ? "gelu" : "";
  }

  // No key says so. An MLP with a plain GELU or ReLU has no gate, except in Gemma.
  [[nodiscard]] bool is_gated() const {
    const std::string name = activation();
    return text("model_type").starts_with("gemma") || !(name.starts_with("gelu") || name.starts_with("relu"));
  }

  // Where the file is silent, the older models and Gemma tie them.
  [[nodiscard]] bool is_tied(bool gated) const {
    const Json* tied = member("tie_word_embeddings");
    return tied != nullptr ? *tied == true : !gated || text("model_type").starts_with("gemma");
  }

  [[nodiscard]] int64_t mlp_width(const Transformer& model) const {
    if (const int64_t own = number(name_list("intermediate_size_mlp", "dense_intermediate_size")); own > 0)
      return own;
    if (text("model_type") == "qwen") return needed(kMlpKeys) / 2;  // the first Qwen counts its gate in
    return !model.gated && number(kMlpKeys) == 0 ? 4 * model.hidden : needed(kMlpKeys);
  }

  [[nodiscard]] ExpertLayers experts(const ModelShape& exchange, int64_t layers) const {
    ExpertLayers found{
        .layers = expert_layers(layers), .width = number(kExpertWidthKeys), .exchange = exchange};
    if (exchange.top_k > exchange.experts)
      throw InputError("a token chooses {} experts, more than the {} that there are", exchange.top_k,
                       exchange.experts);
    if (found.layers == 0) throw InputError("it counts experts, but gives them to none of its layers");
    if (found.width == 0) found.width = needed(kMlpKeys);
    found.shared_width = number(kSharedWidthKeys);
    if (found.shared_width == 0)
      found.shared_width = found.width * number(name_list("n_shared_experts", "num_shared_experts"), 64);
    // These two have one without counting it.
    if (text("model_type").starts_with("llama4")) found.shared_width = found.width;
    if (says(places_, "enable_moe_block", true)) found.shared_width = needed(kMlpKeys);
    return found;
  }

  [[nodiscard]] int64_t expert_layers(int64_t layers) const {
    // A list has a flag for each layer, and a number n gives experts to every nth.
    const Json* frequency = member("moe_layer_freq");
    if (frequency != nullptr && frequency->is_array()) {
      const auto is_set = [](const Json& flag) { return flag.is_boolean() ? flag.get<bool>() : flag == 1; };
      return std::min<int64_t>(layers, std::count_if(frequency->begin(), frequency->end(), is_set));
    }
    const int64_t first =
        number(name_list("first_k_dense_replace", "num_dense_layers", "moe_layer_start_index"));
    const int64_t from_first = std::max<int64_t>(1, number(name_list("moe_layer_freq")));
    const int64_t to_last =
        std::max<int64_t>(1, number(name_list("decoder_sparse_step", "interleave_moe_layer_step")));
    const std::set<int> dense = numbers_under(*places_.front(), "mlp_only_layers");
    int64_t count = 0;
    for (int layer = 0; layer < layers; ++layer) {
      if (layer >= first && layer % from_first == 0 && (layer + 1) % to_last == 0 && !dense.contains(layer))
        ++count;
    }
    return count;
  }

  [[nodiscard]] std::vector<std::string> left_out() const {
    std::vector<std::string> parts;
    if (activation().empty())
      parts.emplace_back("its activation, which the file does not name, so each MLP is taken to have a gate");
    const std::span<const Json> kinds = items_of(member("layer_types"));
    const auto is_other = [](const Json& kind) {
      return kind != "full_attention" && kind != "sliding_attention" && kind != "chunked_attention";
    };
    if (member("linear_attn_config") != nullptr || member("global_head_dim") != nullptr ||
        std::any_of(kinds.begin(), kinds.end(), is_other))
      parts.emplace_back(
          "the shapes of its other kinds of layer, which are all sized as one kind of attention");
    if (number(name_list("num_nextn_predict_layers")) + number(name_list("mtp_num_hidden_layers")) > 0)
      parts.emplace_back("its layers that predict further tokens");
    if (member("vision_config") != nullptr) parts.emplace_back("its vision model");
    return parts;
  }

  const Json& config_;
  Places places_;
};

}  // namespace

Transformer transformer_from_file(std::string_view text, std::string_view path) {
  const Json config = parse_model_json(text, path);
  Transformer model = naming(path, [&] { return TransformerReader(config).read(); });
  const std::filesystem::path file = std::filesystem::absolute(path).lexically_normal();
  model.name = file.filename() == "config.json" ? file.parent_path().filename() : file.stem();
  return model;
}

}  // namespace ringside
