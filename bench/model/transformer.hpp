// The sizes of a language model, as far as they decide what its ranks multiply and send.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ringside {

// What an expert exchange needs to know. `hidden` is the width at which tokens travel.
struct ModelShape {
  int hidden = 7168;
  int experts = 256;
  int top_k = 8;
  int groups = 8;  // for group-limited routing; 1 where the model has none
  int top_groups = 4;
};

// DeepSeek's attention, which makes its queries, keys and values from narrower vectors.
struct LatentAttention {
  int64_t query_rank = 0;  // 0 where the queries come straight from the hidden state
  int64_t key_value_rank = 0;
  int64_t position_width = 0;  // of a key, the part that all heads share
  int64_t value_width = 0;     // of one head
};

struct Attention {
  int64_t heads = 0;
  int64_t key_value_heads = 0;
  int64_t head_width = 0;  // of a query or a key
  std::optional<LatentAttention> latent;

  [[nodiscard]] int64_t value_width() const { return latent ? latent->value_width : head_width; }
};

// Layers that have routed experts in place of an MLP.
struct ExpertLayers {
  int64_t layers = 0;
  int64_t width = 0;         // within one expert
  int64_t shared_width = 0;  // within the MLP that every token also passes; 0 where there is none
  ModelShape exchange;
};

struct Transformer {
  std::string name;
  int64_t layers = 0;
  int64_t hidden = 0;
  Attention attention;
  int64_t mlp_width = 0;  // in the layers that have no experts
  int64_t vocabulary = 0;
  std::optional<ExpertLayers> experts;
  bool gated = true;                  // an MLP has three matrices, and else two
  bool tied = false;                  // the embedding is also the output layer
  std::vector<std::string> left_out;  // what its file has that these sizes do not describe

  [[nodiscard]] int64_t dense_layers() const { return layers - (experts ? experts->layers : 0); }
};

// Throws InputError with the nearest valid name.
Transformer built_in_model(std::string_view name);

}  // namespace ringside
