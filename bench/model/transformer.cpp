// The built-in models, with the sizes in their published configurations.
#include "bench/model/transformer.hpp"

#include <array>

#include "bench/model/text.hpp"

namespace ringside {
namespace {

// The columns are the name, layers, hidden size, attention, width of the MLP, vocabulary and experts.
// Attention is {heads, key-value heads, head width}. Experts are {layers, width, shared width, exchange},
// and their exchange is {hidden, experts, top k, groups, groups chosen}.
std::vector<Transformer> all_models() {
  const LatentAttention deepseek{1536, 512, 64, 128};
  const LatentAttention glm{2048, 512, 64, 256};
  // clang-format off
  return {
      {"llama-3-8b",       32,  4096,  {32, 8, 128},  14336, 128256},
      {"llama-3-70b",      80,  8192,  {64, 8, 128},  28672, 128256},
      {"llama-3-405b",     126, 16384, {128, 8, 128}, 53248, 128256},
      {"qwen3-8b",         36,  4096,  {32, 8, 128},  12288, 151936},
      {"qwen3-32b",        64,  5120,  {64, 8, 128},  25600, 151936},
      {"gpt-3-175b",       96,  12288, {96, 96, 128}, 49152, 50257, {}, /*gated=*/false, /*tied=*/true},
      {"deepseek-v3",      61, 7168, {128, 128, 192, deepseek}, 18432, 129280, {{58, 2048, 2048, {7168, 256, 8, 8, 4}}}},
      {"kimi-k2",          61, 7168, {64, 64, 192, deepseek},   18432, 163840, {{60, 2048, 2048, {7168, 384, 8, 1, 1}}}},
      {"qwen3-235b",       94, 4096, {64, 4, 128},       0,     151936, {{94, 1536, 0, {4096, 128, 8, 1, 1}}}},
      {"qwen3-30b",        48, 2048, {32, 4, 128},       0,     151936, {{48, 768, 0, {2048, 128, 8, 1, 1}}}},
      {"gpt-oss-120b",     36, 2880, {64, 8, 64},        0,     201088, {{36, 2880, 0, {2880, 128, 4, 1, 1}}}},
      {"gpt-oss-20b",      24, 2880, {64, 8, 64},        0,     201088, {{24, 2880, 0, {2880, 32, 4, 1, 1}}}},
      {"mixtral-8x7b",     32, 4096, {32, 8, 128},       0,     32000,  {{32, 14336, 0, {4096, 8, 2, 1, 1}}}},
      {"mixtral-8x22b",    56, 6144, {48, 8, 128},       0,     32000,  {{56, 16384, 0, {6144, 8, 2, 1, 1}}}},
      {"llama-4-scout",    48, 5120, {40, 8, 128},       0,     202048, {{48, 8192, 8192, {5120, 16, 1, 1, 1}}}},
      {"llama-4-maverick", 48, 5120, {40, 8, 128},       16384, 202048, {{24, 8192, 8192, {5120, 128, 1, 1, 1}}}},
      {"glm-4.5",          92, 5120, {96, 8, 128},       12288, 151552, {{89, 1536, 1536, {5120, 160, 8, 1, 1}}}},
      {"glm-4.5-air",      46, 4096, {96, 8, 128},       10944, 151552, {{45, 1408, 1408, {4096, 128, 8, 1, 1}}}},
      {"glm-5",            78, 6144, {64, 64, 256, glm}, 12288, 154880, {{75, 2048, 2048, {6144, 256, 8, 1, 1}}}},
  };
  // clang-format on
}

// Other names in use, each with the entry above that it stands for.
constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kAliases{{
    {"llama-3.1-8b", "llama-3-8b"},
    {"llama-3.1-70b", "llama-3-70b"},
    {"llama-3.1-405b", "llama-3-405b"},
    {"deepseek-r1", "deepseek-v3"},
    {"qwen3-235b-a22b", "qwen3-235b"},
    {"qwen3-30b-a3b", "qwen3-30b"},
    {"mixtral", "mixtral-8x7b"},
    {"llama-4", "llama-4-maverick"},
    {"glm", "glm-4.5"},
}};

}  // namespace

Transformer built_in_model(std::string_view name) {
  static const std::vector<Transformer> models = all_models();
  for (const auto& [alias, meant] : kAliases) {
    if (canonical_name(alias) == canonical_name(name)) name = meant;
  }
  std::vector<std::string_view> names;
  for (const Transformer& model : models) names.emplace_back(model.name);
  return models[index_of_name("model", name, names)];
}

}  // namespace ringside
