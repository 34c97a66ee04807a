// The part of a model that one rank holds.
#pragma once

#include "bench/model/step.hpp"
#include "bench/model/transformer.hpp"

namespace ringside {

// A weight matrix.
struct Linear {
  int64_t inputs = 0;
  int64_t outputs = 0;
  bool is_split = true;  // among the tensor group, or else whole on each of its ranks

  [[nodiscard]] double parameters() const {
    return static_cast<double>(inputs) * static_cast<double>(outputs);
  }
};

// The layers of one kind.
struct Layers {
  double count = 0;  // the mean over the pipeline's stages
  std::vector<Linear> linears;
  std::vector<Linear> expert;  // of each routed expert; empty in a dense layer
  int64_t local_experts = 0;
  int64_t top_k = 0;
  int64_t norm_parameters = 0;
  bool has_mlp = true;  // that every token passes

  // Each is of one layer.
  [[nodiscard]] double dense_parameters() const;
  [[nodiscard]] double expert_parameters() const;
  [[nodiscard]] double unsplit_parameters() const;
};

struct Shard {
  std::vector<Layers> layers;
  Linear output;              // from the hidden state to the vocabulary
  double end_parameters = 0;  // of the embedding and the output layer, in the mean over the stages
};

// Throws InputError where the plan does not divide the model.
Shard shard_of(const Transformer& model, const ParallelPlan& plan);

int64_t parameters_of(const Transformer& model);

// The numbers that a rank keeps as the keys and values of one token.
int64_t key_value_width(const Attention& attention, int64_t tensor);

}  // namespace ringside
