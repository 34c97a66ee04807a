#include "bench/analysis/step/layers.hpp"

#include <algorithm>
#include <cmath>

#include "bench/model/errors.hpp"

namespace ringside {
namespace {

int64_t divide(int64_t count, std::string_view what, int64_t parts, std::string_view flag) {
  if (count % parts != 0)
    throw InputError("{} {} does not divide the model's {} {}", flag, parts, count, what);
  return count / parts;
}

double parameters_of(const std::vector<Linear>& linears) {
  double sum = 0;
  for (const Linear& linear : linears) sum += linear.parameters();
  return sum;
}

std::vector<Linear> attention_of(const Transformer& model, const ParallelPlan& plan) {
  const Attention& attention = model.attention;
  const int64_t heads = divide(attention.heads, "attention heads", plan.tensor, "--tp");
  // Serving copies a key-value head to the ranks that share it. Training would have to keep the copies equal.
  if (plan.trains() || plan.tensor % attention.key_value_heads != 0)
    divide(attention.key_value_heads, "key-value heads", plan.tensor, "--tp");
  const int64_t queries = heads * attention.head_width;
  const int64_t keys_and_values = key_value_width(attention, plan.tensor);
  const Linear projection{heads * attention.value_width(), model.hidden};
  if (!attention.latent) return {{model.hidden, queries + keys_and_values}, projection};

  const LatentAttention& latent = *attention.latent;
  std::vector<Linear> linears{
      {model.hidden, latent.key_value_rank + latent.position_width, /*is_split=*/false},
      {latent.key_value_rank, keys_and_values - heads * latent.position_width},
      {latent.query_rank > 0 ? latent.query_rank : model.hidden, queries},
      projection};
  if (latent.query_rank > 0) linears.push_back({model.hidden, latent.query_rank, /*is_split=*/false});
  return linears;
}

// The gate and the first matrix are multiplied as one.
void add_mlp(std::vector<Linear>& linears, int64_t hidden, int64_t own_width, bool gated) {
  linears.push_back({hidden, gated ? 2 * own_width : own_width});
  linears.push_back({own_width, hidden});
}

Layers with_experts(Layers layers, const Transformer& model, const ExpertLayers& experts,
                    const ParallelPlan& plan) {
  const ModelShape& exchange = experts.exchange;
  layers.local_experts = divide(exchange.experts, "experts", plan.expert, "--ep");
  layers.top_k = exchange.top_k;
  add_mlp(layers.expert, exchange.hidden, divide(experts.width, "channels in an expert", plan.tensor, "--tp"),
          model.gated);
  layers.linears.push_back({model.hidden, exchange.experts, /*is_split=*/false});  // the router
  if (exchange.hidden != model.hidden) {
    layers.linears.push_back({model.hidden, exchange.hidden, /*is_split=*/false});
    layers.linears.push_back({exchange.hidden, model.hidden, /*is_split=*/false});
  }
  layers.has_mlp = experts.shared_width > 0;
  if (layers.has_mlp) {
    add_mlp(layers.linears, model.hidden,
            divide(experts.shared_width, "channels in its shared expert", plan.tensor, "--tp"), model.gated);
  }
  return layers;
}

}  // namespace

double Layers::dense_parameters() const {
  return parameters_of(linears) + static_cast<double>(norm_parameters);
}

double Layers::expert_parameters() const {
  return parameters_of(expert) * static_cast<double>(local_experts);
}

double Layers::unsplit_parameters() const {
  auto sum = static_cast<double>(norm_parameters);
  for (const Linear& linear : linears) sum += linear.is_split ? 0 : linear.parameters();
  return sum;
}

int64_t key_value_width(const Attention& attention, int64_t tensor) {
  return std::max<int64_t>(attention.key_value_heads / tensor, 1) *
         (attention.head_width + attention.value_width());
}

Shard shard_of(const Transformer& model, const ParallelPlan& plan) {
  if (model.layers % plan.pipeline != 0) {
    throw InputError("--pp {} does not divide the model's {} layers; --layers sets another number",
                     plan.pipeline, model.layers);
  }
  if (plan.expert > 1 && !model.experts) throw InputError("--ep {}: the model has no experts", plan.expert);
  const auto stages = static_cast<double>(plan.pipeline);
  const Layers common{.linears = attention_of(model, plan), .norm_parameters = 2 * model.hidden};

  // Frameworks pad the vocabulary, since a GEMM whose rows are not aligned is slow.
  const int64_t grain = 8 * plan.tensor;
  Shard shard{.output = {model.hidden, (model.vocabulary + grain - 1) / grain * grain / plan.tensor}};
  if (model.dense_layers() > 0) {
    Layers& dense = shard.layers.emplace_back(common);
    dense.count = static_cast<double>(model.dense_layers()) / stages;
    add_mlp(dense.linears, model.hidden, divide(model.mlp_width, "channels in an MLP", plan.tensor, "--tp"),
            model.gated);
  }
  if (model.experts) {
    Layers& routed = shard.layers.emplace_back(with_experts(common, model, *model.experts, plan));
    routed.count = static_cast<double>(model.experts->layers) / stages;
  }
  // Tied weights are one matrix only where one stage has both ends.
  const double matrices = model.tied && plan.pipeline == 1 ? 1 : 2;
  shard.end_parameters = (matrices * shard.output.parameters() + static_cast<double>(model.hidden)) / stages;
  return shard;
}

int64_t parameters_of(const Transformer& model) {
  constexpr double kMostParameters = 1e15;
  const Shard whole = shard_of(model, {});
  double sum = whole.end_parameters;
  for (const Layers& layers : whole.layers)
    sum += layers.count * (layers.dense_parameters() + layers.expert_parameters());
  if (sum > kMostParameters) throw InputError("the model has over {:g} parameters", kMostParameters);
  return std::llround(sum);
}

}  // namespace ringside
